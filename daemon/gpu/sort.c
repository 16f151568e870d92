#include "daemon/gpu/sort.h"

#include "daemon/util.h"

/*
 * The bus is many times slower than any kernel. So the upload of this fraction of the keys hides
 * the counting of all the others, and the download of as many hides the finishing of the rest.
 */
#define OVERLAP_FRACTION 6

enum scratch {
    SCRATCH_KEYS,
    SCRATCH_VALUES,
    SCRATCH_SPARE_KEYS,
    SCRATCH_SPARE_VALUES,
    SCRATCH_CONTROL,
    SCRATCHES,
};

/* The keys, or the values, on their way through the GPU. */
struct column {
    uint32_t width_bytes;
    const struct array *upload;   /* into `from`; NULL if the input is there already, or absent */
    const struct array *download; /* out of `to`; NULL if that is the output, or none is wanted */
    struct place from;
    struct place to;
};

struct sort {
    struct lane *lane;
    const struct method *method;
    uint32_t count;
    struct column keys;
    struct column values;
    struct recorder recorder;
};

static bool is_kind(const struct array *array, enum buffer_kind kind)
{
    return array->buffer && array->buffer->kind == kind;
}

/* An output in a device buffer serves as scratch itself. */
static void size_scratch(const struct job *job, const struct plan *plan, uint64_t sizes[SCRATCHES])
{
    bool spares = !plan->method->in_shared_memory;

    sizes[SCRATCH_KEYS] = is_kind(&job->keys_out, BUFFER_DEVICE) ? 0 : plan->keys_bytes;
    sizes[SCRATCH_VALUES] = is_kind(&job->values_out, BUFFER_DEVICE) ? 0 : plan->values_bytes;
    sizes[SCRATCH_SPARE_KEYS] = spares ? plan->keys_bytes : 0;
    sizes[SCRATCH_SPARE_VALUES] = spares ? plan->values_bytes : 0;
    sizes[SCRATCH_CONTROL] = plan->control_bytes;
}

bool sort_fits(const struct job *job, const struct plan *plan, struct pool *pool,
               struct error *error)
{
    uint64_t sizes[SCRATCHES];

    size_scratch(job, plan, sizes);
    return pool_could_lease(pool, sizes, SCRATCHES, error);
}

static struct column column_of(uint32_t width_bytes, const struct array *in,
                               const struct array *out, const struct block *scratch)
{
    struct column column = {
        .width_bytes = width_bytes,
        .upload = is_kind(in, BUFFER_SHARED) ? in : NULL,
        .download = is_kind(out, BUFFER_SHARED) ? out : NULL,
        .to = scratch ? (struct place){scratch, 0} : array_place(out),
    };

    column.from = column.upload ? column.to : array_place(in);
    return column;
}

/* See order_of() in keys.glsl. */
static void push_order(Push *push, const struct job *job)
{
    const struct key_traits *key = &key_traits[job->key_type];
    uint64_t sign_bit = UINT64_C(1) << (8 * key->size_bytes - 1);

    push->flip =
        (key->encoding == KEY_UNSIGNED ? 0 : sign_bit) ^ (job->descending ? UINT64_MAX : 0);
    push->mask = UINT64_MAX >> (64 - job->bit_high) & UINT64_MAX << job->bit_low;
}

static struct sort sort_of(struct lane *lane, const struct job *job, const struct plan *plan,
                           struct block *const scratch[SCRATCHES])
{
    struct place control = {scratch[SCRATCH_CONTROL], 0};
    struct sort sort = {
        .lane = lane,
        .method = plan->method,
        .count = job->count,
        .keys = column_of(plan->family->id.key_bytes, &job->keys, &job->keys_out,
                          scratch[SCRATCH_KEYS]),
        .values = column_of(plan->family->id.value_bytes, &job->values, &job->values_out,
                            scratch[SCRATCH_VALUES]),
    };
    Push push = {
        .route.from = {place_address(sort.keys.from), place_address(sort.values.from)},
        .route.to = {place_address(sort.keys.to), place_address(sort.values.to)},
        .route.spare = {place_address((struct place){scratch[SCRATCH_SPARE_KEYS], 0}),
                        place_address((struct place){scratch[SCRATCH_SPARE_VALUES], 0})},
        .state_address = place_address(control),
        .chains = place_address(place_after(control, plan->chains_offset_bytes)),
        .windows = place_address(place_after(control, plan->windows_offset_bytes)),
        .sample_keys = place_address(sort.keys.from),
        .count = job->count,
        .all_ones = UINT32_MAX,
    };

    push_order(&push, job);
    sort.recorder = (struct recorder){
        .stream = &lane->compute,
        .stopwatch = &lane->stopwatch,
        .tuning = lane->tuning,
        .family = plan->family,
        .push = push,
        .state = control,
        .key_bits = job->bit_high - job->bit_low,
    };
    return sort;
}

/* Records the method up to its sort step, for the keys from begin to end. */
static void record_count(struct sort *sort, uint32_t begin, uint32_t end)
{
    if (begin == 0 && sort->method->open)
        sort->method->open(&sort->recorder);
    if (begin < end && sort->method->count)
        sort->method->count(&sort->recorder, begin, end);
}

static void record_finish(struct sort *sort)
{
    if (sort->method->finish)
        sort->method->finish(&sort->recorder);
}

static void mark(struct sort *sort, const char *lap)
{
    stopwatch_mark(&sort->lane->stopwatch, &sort->lane->compute, lap);
}

/* Whole: one submission, copies included, which costs a small job the least. ------------------ */

static bool copies_at_once(const struct array *array, const struct tuning *tuning)
{
    return !array || (array_place(array).block && array->size_bytes <= tuning->slice_bytes);
}

static bool suits_one_submission(const struct sort *sort)
{
    const struct tuning *tuning = sort->lane->tuning;

    return copies_at_once(sort->keys.upload, tuning) &&
           copies_at_once(sort->keys.download, tuning) &&
           copies_at_once(sort->values.upload, tuning) &&
           copies_at_once(sort->values.download, tuning);
}

static void record_upload(struct stream *stream, const struct column *column)
{
    if (column->upload)
        stream_copy(stream, column->from, array_place(column->upload), column->upload->size_bytes);
}

static void record_download(struct stream *stream, const struct column *column)
{
    if (column->download)
        stream_copy(stream, array_place(column->download), column->to,
                    column->download->size_bytes);
}

static bool run_whole(struct sort *sort, struct error *error)
{
    struct stream *stream = &sort->lane->compute;

    if (!stream_begin(stream, error))
        return false;
    if (sort->keys.upload || sort->values.upload) {
        record_upload(stream, &sort->keys);
        record_upload(stream, &sort->values);
        stream_barrier(stream, ACTOR_COPY, ACTOR_KERNEL);
    }

    mark(sort, NULL);
    record_count(sort, 0, sort->count);
    sort->method->sort(&sort->recorder);
    record_finish(sort);
    mark(sort, "end");

    if (sort->keys.download || sort->values.download) {
        stream_barrier(stream, ACTOR_KERNEL, ACTOR_COPY);
        record_download(stream, &sort->keys);
        record_download(stream, &sort->values);
        stream_barrier(stream, ACTOR_COPY, ACTOR_HOST);
    }
    return stream_submit(stream, error) && stream_drain(stream, error);
}

/* Overlapped: kernels run while the transfer queues copy. -------------------------------------- */

static bool upload(struct sort *sort, const struct column *column, uint64_t begin, uint64_t end,
                   struct error *error)
{
    return !column->upload ||
           transfer_upload(&sort->lane->up, column->from, column->upload,
                           begin * column->width_bytes, end * column->width_bytes, error);
}

static bool download(struct sort *sort, const struct column *column, uint64_t begin, uint64_t end,
                     struct error *error)
{
    return !column->download ||
           transfer_download(&sort->lane->down, column->download, column->to,
                             begin * column->width_bytes, end * column->width_bytes, error);
}

static bool begin_kernels(struct sort *sort, struct error *error)
{
    if (!stream_begin(&sort->lane->compute, error))
        return false;
    mark(sort, NULL);
    return true;
}

static bool submit_kernels(struct sort *sort, struct error *error)
{
    mark(sort, "end");
    return stream_submit(&sort->lane->compute, error);
}

/* Uploads everything, and meanwhile counts the keys up to *counted. */
static bool bring_in(struct sort *sort, uint32_t *counted, struct error *error)
{
    const struct array *keys = sort->keys.upload;
    uint32_t head = sort->count;

    /* The sample needs all the keys within reach, so staged ones must land first. */
    if (keys && array_place(keys).block) {
        sort->recorder.push.sample_keys = place_address(array_place(keys));
        head -= head / OVERLAP_FRACTION;
    }
    if (!upload(sort, &sort->keys, 0, head, error) || !begin_kernels(sort, error))
        return false;
    record_count(sort, 0, head);
    *counted = head;
    return submit_kernels(sort, error) && upload(sort, &sort->keys, head, sort->count, error) &&
           upload(sort, &sort->values, 0, sort->count, error);
}

static bool run_overlapped(struct sort *sort, struct error *error)
{
    struct stream *stream = &sort->lane->compute;
    uint32_t early = sort->count / OVERLAP_FRACTION;
    uint32_t counted;

    sort->recorder.early_count = early;
    if (!bring_in(sort, &counted, error) || !begin_kernels(sort, error))
        return false;
    record_count(sort, counted, sort->count);
    sort->method->sort(&sort->recorder);
    if (!submit_kernels(sort, error) || !begin_kernels(sort, error))
        return false;

    uint64_t early_sorted = stream->submitted;
    record_finish(sort);
    return submit_kernels(sort, error) && stream_wait(stream, early_sorted, error) &&
           download(sort, &sort->keys, 0, early, error) &&
           download(sort, &sort->values, 0, early, error) && stream_drain(stream, error) &&
           download(sort, &sort->keys, early, sort->count, error) &&
           download(sort, &sort->values, early, sort->count, error);
}

static bool prepare_transfers(struct lane *lane, const struct job *job, struct error *error)
{
    return transfer_prepare(&lane->up, &job->keys, error) &&
           transfer_prepare(&lane->up, &job->values, error) &&
           transfer_prepare(&lane->down, &job->keys_out, error) &&
           transfer_prepare(&lane->down, &job->values_out, error);
}

bool sort_run(struct lane *lane, const struct job *job, const struct plan *plan, struct pool *pool,
              uint64_t *sort_ns, struct error *error)
{
    struct block *scratch[SCRATCHES];
    uint64_t sizes[SCRATCHES];

    size_scratch(job, plan, sizes);
    if (!prepare_transfers(lane, job, error) || !pool_lease(pool, sizes, SCRATCHES, scratch, error))
        return false;

    struct sort sort = sort_of(lane, job, plan, scratch);
    stopwatch_reset(&lane->stopwatch);
    bool sorted =
        (suits_one_submission(&sort) ? run_whole(&sort, error) : run_overlapped(&sort, error)) &&
        stopwatch_read(&lane->stopwatch, lane->tuning->profile, sort_ns, error);
    if (!sorted)
        lane_abandon(lane, error);
    pool_return(pool, scratch, SCRATCHES);
    return sorted;
}
