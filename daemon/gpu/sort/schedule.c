/* There are three schedules for a sort's copies and kernels, by the size of its shared arrays. */
#include "daemon/gpu/sort/schedule.h"

#include <assert.h>

#include "daemon/gpu/sort/work.h"
#include "daemon/util.h"

/* Sorting is over five times quicker than the bus, so this part's upload hides the rest's sort. */
#define TAIL_FRACTION 6

/* Merging is too, so each part's download hides the merge of a part this many times larger. */
#define MERGE_GROWTH 5
#define FIRST_MERGE_FRACTION 31

/* Below this many slices, a second sort's dispatches cost more than the overlap saves. */
#define LEAST_OVERLAPPED_SLICES 2

/* Larger sorts would hold up the small ones behind them. */
#define MOST_QUICK_KEYS (1 << 21)

/* At once: one submission, copies included, which costs small jobs the least. They can share it. */

bool sort_takes_one_submission(const struct job *job, const struct tuning *tuning)
{
    for (unsigned i = 0; i < JOB_ARRAY_COUNT; i++) {
        const struct array *array = job_array(job, i).array;

        if (array->buffer && array->buffer->kind == BUFFER_SHARED &&
            (!array_place(array).block || array->size_bytes > tuning->inline_bytes))
            return false;
    }
    return true;
}

static bool record_uploads(const struct work *work, struct stream *stream)
{
    for (const struct column *column = work->columns; column < work->columns + COLUMNS; column++) {
        if (column->upload)
            stream_copy(stream, column->from, array_place(column->upload),
                        column->upload->size_bytes);
    }
    return work->columns[0].upload || work->columns[1].upload;
}

static void record_downloads(const struct work *work, struct stream *stream)
{
    for (const struct column *column = work->columns; column < work->columns + COLUMNS; column++) {
        if (column->download)
            stream_copy(stream, array_place(column->download), column->to,
                        column->download->size_bytes);
    }
}

static bool run_at_once(struct work *works, size_t count, struct error *error)
{
    struct lane *lane = works->lane;
    struct stream *stream = works->count <= MOST_QUICK_KEYS ? &lane->quick : &lane->bulk;
    struct script *scripts[MAX_BATCH];
    bool uploads = false;
    bool downloads = false;

    if (!stream_begin(stream, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        uploads |= record_uploads(&works[i], stream);
        downloads |= works[i].columns[0].download || works[i].columns[1].download;
        work_add_sort(&works[i], 0, works[i].count);
        scripts[i] = &works[i].script;
    }
    if (uploads)
        stream_barrier(stream, ACTOR_COPY, ACTOR_KERNEL);
    scripts_record(scripts, count, stream, &lane->stopwatch);

    if (downloads) {
        stream_barrier(stream, ACTOR_KERNEL, ACTOR_COPY);
        for (size_t i = 0; i < count; i++)
            record_downloads(&works[i], stream);
        stream_barrier(stream, ACTOR_COPY, ACTOR_HOST);
    }
    return stream_submit(stream, error) && stream_drain(stream, error);
}

/* In turn: upload, sort, download, with the copies in slices on the transfer queues. */

/* Begins a submission with the work's script. */
static bool record(struct work *work, struct error *error)
{
    struct script *script = &work->script;

    if (!stream_begin(&work->lane->bulk, error))
        return false;
    scripts_record(&script, 1, &work->lane->bulk, &work->lane->stopwatch);
    return true;
}

/* Returns once the keys from begin to end have landed and their sort is on its way. */
static bool upload_and_sort(struct work *work, uint64_t begin, uint64_t end, struct error *error)
{
    work_add_sort(work, begin, end);
    if (!record(work, error))
        return false;

    for (const struct column *column = work->columns; column < work->columns + COLUMNS; column++) {
        if (column->upload &&
            !transfer_upload(&work->lane->up, column->from, column->upload,
                             begin * column->width_bytes, end * column->width_bytes, error))
            return false;
    }
    return stream_submit(&work->lane->bulk, error);
}

static bool download(struct work *work, bool merged, uint64_t begin, uint64_t end,
                     struct error *error)
{
    for (const struct column *column = work->columns; column < work->columns + COLUMNS; column++) {
        if (column->download &&
            !transfer_download(&work->lane->down, column->download,
                               merged ? column->spare : column->to, begin * column->width_bytes,
                               end * column->width_bytes, error))
            return false;
    }
    return true;
}

static bool run_in_turn(struct work *work, struct error *error)
{
    return upload_and_sort(work, 0, work->count, error) && stream_drain(&work->lane->bulk, error) &&
           download(work, false, 0, work->count, error);
}

/*
 * Overlapped: most keys are sorted while the last are uploaded, and the two runs are merged while
 * the first results are downloaded. The bus stands still only for the short run's sort.
 */

static bool suits_overlap(const struct work *work)
{
    const struct array *keys = work->columns[0].upload;

    return keys && work->ends_in_scratch && work->method->uses_state &&
           keys->size_bytes >= (uint64_t)LEAST_OVERLAPPED_SLICES * work->lane->tuning->slice_bytes;
}

static bool start_merge(struct work *work, uint32_t split, uint32_t begin, uint32_t end,
                        struct error *error)
{
    work_add_merge(work, split, begin, end);
    return record(work, error) && stream_submit(&work->lane->bulk, error);
}

static bool run_overlapped(struct work *work, struct error *error)
{
    struct stream *stream = &work->lane->bulk;
    uint32_t split = work->count - work->count / TAIL_FRACTION;
    uint64_t begin = 0;
    uint64_t end = divide_up(work->count, FIRST_MERGE_FRACTION);

    if (!upload_and_sort(work, 0, split, error) ||
        !upload_and_sort(work, split, work->count, error) ||
        !start_merge(work, split, begin, end, error))
        return false;

    while (begin < work->count) {
        uint64_t next_end = min_u64(end + MERGE_GROWTH * (end - begin), work->count);
        uint64_t merge = stream->submitted;

        if (end < next_end && !start_merge(work, split, end, next_end, error))
            return false;
        if (!stream_wait(stream, merge, error) || !download(work, true, begin, end, error))
            return false;
        begin = end;
        end = next_end;
    }
    return true;
}

static bool run(struct work *works, size_t count, bool at_once, uint64_t *sort_ns,
                struct error *error)
{
    struct lane *lane = works->lane;
    bool sorted;

    stopwatch_reset(&lane->stopwatch);
    if (at_once)
        sorted = run_at_once(works, count, error);
    else if (suits_overlap(works))
        sorted = run_overlapped(works, error);
    else
        sorted = run_in_turn(works, error);

    return (sorted && stopwatch_read(&lane->stopwatch, lane->tuning->profile, sort_ns, error)) ||
           lane_abandon(lane, error);
}

static bool prepare_transfers(struct lane *lane, const struct job *job, struct error *error)
{
    return transfer_prepare(&lane->up, &job->keys, error) &&
           transfer_prepare(&lane->up, &job->values, error) &&
           transfer_prepare(&lane->down, &job->keys_out, error) &&
           transfer_prepare(&lane->down, &job->values_out, error);
}

bool sort_fits(const struct job *job, const struct plan *plan, struct pool *pool,
               struct error *error)
{
    uint64_t sizes_bytes[SCRATCHES];

    work_size_scratch(job, plan, sizes_bytes);
    return pool_could_lease(pool, sizes_bytes, SCRATCHES, error);
}

bool sort_run(struct lane *lane, const struct job *const *jobs, const struct plan *plans,
              size_t count, struct pool *pool, uint64_t *sort_ns, struct error *error)
{
    struct block *scratch[MAX_BATCH * SCRATCHES];
    uint64_t sizes_bytes[MAX_BATCH * SCRATCHES];
    struct work works[MAX_BATCH];

    assert(count > 0 && count <= MAX_BATCH);
    for (size_t i = 0; i < count; i++)
        work_size_scratch(jobs[i], &plans[i], &sizes_bytes[i * SCRATCHES]);
    if (!prepare_transfers(lane, jobs[0], error) ||
        !pool_lease(pool, sizes_bytes, count * SCRATCHES, scratch, error))
        return false;

    for (size_t i = 0; i < count; i++)
        works[i] = work_of(lane, i, jobs[i], &plans[i], &scratch[i * SCRATCHES]);
    bool sorted =
        run(works, count, sort_takes_one_submission(jobs[0], lane->tuning), sort_ns, error);
    pool_return(pool, scratch, count * SCRATCHES);
    return sorted;
}
