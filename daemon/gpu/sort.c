/* There are three schedules for a sort's copies and kernels, by the size of its shared arrays. */
#include "daemon/gpu/sort.h"

#include "daemon/gpu/work.h"
#include "daemon/util.h"

/* Sorting is over five times quicker than the bus, so this part's upload hides the rest's sort. */
#define TAIL_FRACTION 6

/* Merging is too, so each part's download hides the merge of a part this many times larger. */
#define MERGE_GROWTH 5
#define FIRST_MERGE_FRACTION 31

/* Below this many slices, a second sort's dispatches cost more than the overlap saves. */
#define LEAST_OVERLAPPED_SLICES 2

/* At once: one submission, copies included, which costs a small job the least. */

static bool copies_at_once(const struct array *array, const struct tuning *tuning)
{
    return !array || (array_place(array).block && array->size_bytes <= tuning->slice_bytes);
}

static bool suits_one_submission(const struct work *work)
{
    for (const struct column *column = work->columns; column < work->columns + COLUMNS; column++) {
        if (!copies_at_once(column->upload, work->lane->tuning) ||
            !copies_at_once(column->download, work->lane->tuning))
            return false;
    }
    return true;
}

static void record_uploads(const struct work *work, struct stream *stream)
{
    bool copied = false;

    for (const struct column *column = work->columns; column < work->columns + COLUMNS; column++) {
        if (column->upload) {
            stream_copy(stream, column->from, array_place(column->upload),
                        column->upload->size_bytes);
            copied = true;
        }
    }
    if (copied)
        stream_barrier(stream, ACTOR_COPY, ACTOR_KERNEL);
}

static void record_downloads(const struct work *work, struct stream *stream)
{
    if (!work->columns[0].download && !work->columns[1].download)
        return;

    stream_barrier(stream, ACTOR_KERNEL, ACTOR_COPY);
    for (const struct column *column = work->columns; column < work->columns + COLUMNS; column++) {
        if (column->download)
            stream_copy(stream, array_place(column->download), column->to,
                        column->download->size_bytes);
    }
    stream_barrier(stream, ACTOR_COPY, ACTOR_HOST);
}

static bool run_at_once(struct work *work, struct error *error)
{
    struct stream *stream = &work->lane->compute;

    if (!stream_begin(stream, error))
        return false;
    record_uploads(work, stream);
    work_record_sort(work, 0, work->count);
    record_downloads(work, stream);
    return stream_submit(stream, error) && stream_drain(stream, error);
}

/* In turn: upload, sort, download, with the copies in slices on the transfer queues. */

/* Returns once the keys from begin to end have landed and their sort is on its way. */
static bool upload_and_sort(struct work *work, uint64_t begin, uint64_t end, struct error *error)
{
    struct stream *stream = &work->lane->compute;

    if (!stream_begin(stream, error))
        return false;
    work_record_sort(work, begin, end);

    for (const struct column *column = work->columns; column < work->columns + COLUMNS; column++) {
        if (column->upload &&
            !transfer_upload(&work->lane->up, column->from, column->upload,
                             begin * column->width_bytes, end * column->width_bytes, error))
            return false;
    }
    return stream_submit(stream, error);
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
    return upload_and_sort(work, 0, work->count, error) &&
           stream_drain(&work->lane->compute, error) &&
           download(work, false, 0, work->count, error);
}

/*
 * Overlapped: most keys are sorted while the last are uploaded, and the two runs are merged while
 * the first results are downloaded. The bus stands still only for the short run's sort.
 */

static bool suits_overlap(const struct work *work)
{
    const struct array *keys = work->columns[0].upload;

    return keys && work->ends_in_scratch && !work->method->in_shared_memory &&
           keys->size_bytes >= (uint64_t)LEAST_OVERLAPPED_SLICES * work->lane->tuning->slice_bytes;
}

static bool start_merge(struct work *work, uint32_t split, uint32_t begin, uint32_t end,
                        struct error *error)
{
    struct stream *stream = &work->lane->compute;

    if (!stream_begin(stream, error))
        return false;
    work_record_merge(work, split, begin, end);
    return stream_submit(stream, error);
}

static bool run_overlapped(struct work *work, struct error *error)
{
    struct stream *stream = &work->lane->compute;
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

static bool run(struct work *work, uint64_t *sort_ns, struct error *error)
{
    struct lane *lane = work->lane;
    bool sorted;

    stopwatch_reset(&lane->stopwatch);
    if (suits_one_submission(work))
        sorted = run_at_once(work, error);
    else if (suits_overlap(work))
        sorted = run_overlapped(work, error);
    else
        sorted = run_in_turn(work, error);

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

bool sort_run(struct lane *lane, const struct job *job, const struct plan *plan, struct pool *pool,
              uint64_t *sort_ns, struct error *error)
{
    struct block *scratch[SCRATCHES];
    uint64_t sizes_bytes[SCRATCHES];

    work_size_scratch(job, plan, sizes_bytes);
    if (!prepare_transfers(lane, job, error) ||
        !pool_lease(pool, sizes_bytes, SCRATCHES, scratch, error))
        return false;

    struct work work = work_of(lane, job, plan, scratch);
    bool sorted = run(&work, sort_ns, error);
    pool_return(pool, scratch, SCRATCHES);
    return sorted;
}
