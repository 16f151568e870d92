/*
 * Scratch holds two arrays of records, then the scratch of each worker, then the shared stripes,
 * then what segments need. A job that fits in the cache has one worker and no arrays.
 */
#include "daemon/cpu/workspace.h"

#include "daemon/util.h"

/* Jobs from this size up would only flush the shared cache, so they write past it. */
#define STREAMING_CACHES 8

/* A candidate list holds twice the output and so many more, so that pruning stays rare. */
#define LIST_SLACK_RECORDS 1024

/*
 * If count / k is below the first ratio, all keys are sorted. Above the second, each worker gets
 * more stripes.
 */
#define MIN_STRIPE_TO_LIST_RATIO 4
#define SPLIT_STRIPE_TO_LIST_RATIO 4096

static bool is_streaming(const struct workspace *work, size_t count)
{
    return count / STREAMING_CACHES >= work->cache_records;
}

static unsigned workers_for(const struct workspace *work, size_t count, unsigned max)
{
    return count > work->cache_records ? min_u64(max, 2 * count / work->cache_records) : 1;
}

size_t workspace_list_records(size_t output_count)
{
    return 2 * output_count + LIST_SLACK_RECORDS;
}

void workspace_plan_lists(struct workspace *work)
{
    size_t list_records = workspace_list_records(work->output_count);
    size_t per_worker = work->count / list_records / work->worker_count;
    size_t stripes = min_u64(divide_up(per_worker, SPLIT_STRIPE_TO_LIST_RATIO), STRIPES_PER_WORKER);

    if (per_worker >= MIN_STRIPE_TO_LIST_RATIO) {
        work->list_count = min_u64(stripes * work->worker_count, MAX_CANDIDATE_LISTS);
        work->list_records = list_records;
    }
}

static struct workspace workspace_plan(const struct cpu_settings *settings, const struct job *job)
{
    size_t width = key_traits[job->key_type].size_bytes + job->value_size_bytes;
    struct workspace work = {
        .job = job,
        .count = job->count,
        .output_count = job->segments.buffer ? job->count : job_output_count(job),
        .format.width_bytes = width,
        .cache_records = settings->cache_bytes / width,
    };

    work.worker_count = workers_for(&work, work.count, settings->thread_count);
    if (job->is_top && !job->segments.buffer)
        workspace_plan_lists(&work);

    size_t held = work.list_count ? work.list_count * work.list_records : work.count;
    if (work.list_count || held > work.cache_records)
        work.array_bytes = round_up(held * width, LINE_BYTES);
    work.streaming = is_streaming(&work, held);
    work.spare_bytes = round_up(min_u64(held, work.cache_records) * width, LINE_BYTES);
    work.worker_bytes =
        sizeof(struct worker_scratch) +
        max_u64(2 * work.spare_bytes, work.streaming * width * WRITE_BUFFER_RECORDS * MAX_BUCKETS);
    return work;
}

static size_t stripes_bytes(const struct workspace *work)
{
    return work->worker_count > 1 ? sizeof(struct stripe) * STRIPES_PER_WORKER * work->worker_count
                                  : 0;
}

bool workspace_needs_result(const struct job *job)
{
    return job->is_top && job->segments.buffer &&
           (array_same(&job->keys, &job->keys_out) ||
            (job->values.buffer && array_same(&job->values, &job->values_out)));
}

/* The values of a result start at the first line after its keys. */
static size_t segments_bytes(const struct workspace *work)
{
    const struct job *job = work->job;
    size_t result_bytes = job_output_count(job) * work->format.width_bytes + LINE_BYTES;

    return job->segments.size_bytes * (job->is_top ? 2 : 1) +
           (workspace_needs_result(job) ? result_bytes : 0);
}

uint64_t workspace_scratch_bytes(const struct cpu_settings *settings, const struct job *job)
{
    struct workspace work = workspace_plan(settings, job);

    return 2 * work.array_bytes + work.worker_count * work.worker_bytes + stripes_bytes(&work) +
           segments_bytes(&work);
}

/* A plain sort's scratch grows with its count, and only a top-k with segments needs more. */
uint64_t workspace_max_scratch_bytes(const struct cpu_settings *settings, const struct job *largest)
{
    struct job plain = *largest;

    plain.is_top = largest->is_top && largest->segments.buffer;
    return workspace_scratch_bytes(settings, &plain);
}

struct workspace workspace_init(const struct cpu_settings *settings, const struct job *job,
                                void *scratch)
{
    struct workspace work = workspace_plan(settings, job);
    struct cpu_record_format *format = &work.format;
    uint32_t key_bytes = key_traits[job->key_type].size_bytes;

    format->order = job_key_order(job);
    format->plain = kernels_for(key_bytes, job->value_size_bytes, false, settings->portable);
    format->kernels = kernels_for(key_bytes, job->value_size_bytes, format->order.codes_can_tie,
                                  settings->portable);
    work.io_kernels = format->kernels;

    work.arrays[0] = scratch;
    work.arrays[1] = work.arrays[0] + work.array_bytes;
    work.workers = work.arrays[1] + work.array_bytes;
    work.stripes = (struct stripe *)workspace_worker(&work, work.worker_count);
    work.offsets = (uint64_t *)((char *)work.stripes + stripes_bytes(&work));
    if (job->is_top && job->segments.buffer) {
        work.output_offsets = work.offsets + job_segment_count(job) + 1;
        work.result = (char *)work.output_offsets + job->segments.size_bytes;
    }
    return work;
}

size_t workspace_max_alone(const struct workspace *work)
{
    return max_u64(work->cache_records, work->count / STRIPES_PER_WORKER / work->worker_count);
}

struct workspace workspace_part(const struct workspace *work, struct span span)
{
    struct workspace part = *work;

    part.first = part.output_first = span.first;
    part.count = part.output_count = span.count;
    part.streaming = is_streaming(work, span.count);
    part.worker_count = workers_for(work, span.count, work->worker_count);
    return part;
}

struct workspace workspace_part_alone(const struct workspace *work, struct span span,
                                      unsigned worker)
{
    struct workspace part = workspace_part(work, span);
    size_t share_bytes = work->array_bytes / LINE_BYTES / work->worker_count * LINE_BYTES;

    part.arrays[0] += worker * share_bytes;
    part.arrays[1] += worker * share_bytes;
    part.workers += worker * work->worker_bytes;
    part.worker_count = 1;
    return part;
}

struct workspace workspace_within(const struct workspace *work, const struct job *job, char *arrays)
{
    struct workspace other = workspace_part(work, (struct span){0, job->count});

    other.job = job;
    other.array_bytes = round_up(job->count * work->format.width_bytes, LINE_BYTES);
    other.arrays[0] = arrays;
    other.arrays[1] = arrays + other.array_bytes;
    return other;
}

struct worker_scratch *workspace_worker(const struct workspace *work, unsigned worker)
{
    return (struct worker_scratch *)(work->workers + worker * work->worker_bytes);
}

char *workspace_spare(const struct workspace *work, unsigned worker, unsigned which)
{
    return (char *)(workspace_worker(work, worker) + 1) + which * work->spare_bytes;
}

static char *element_at(const struct array *array, size_t index, size_t size_bytes)
{
    char *first = array_host(array);

    return first ? first + index * size_bytes : NULL;
}

uint64_t workspace_min_ordinal(const struct workspace *work, struct span span)
{
    const struct job *job = work->job;
    const char *keys =
        element_at(&job->keys, work->first + span.first, key_traits[job->key_type].size_bytes);

    return work->io_kernels->min_ordinal(&work->format.order, keys, span.count);
}

void workspace_read(const struct workspace *work, struct span span, char *records)
{
    const struct job *job = work->job;

    span.first += work->first;
    work->io_kernels->pack(&work->format.order,
                           element_at(&job->keys, span.first, key_traits[job->key_type].size_bytes),
                           element_at(&job->values, span.first, job->value_size_bytes),
                           span.first - work->index_origin, span.count, records);
}

void workspace_write(const struct workspace *work, struct span span, const char *records)
{
    if (span.first >= work->output_count)
        return;
    span.count = min_u64(span.count, work->output_count - span.first);
    span.first += work->output_first;

    const struct job *job = work->job;
    size_t key_bytes = key_traits[job->key_type].size_bytes;
    size_t value_bytes = job->value_size_bytes;
    char *keys = element_at(&job->keys_out, span.first, key_bytes);
    char *values = element_at(&job->values_out, span.first, value_bytes);

    if (!work->streaming) {
        work->io_kernels->unpack(&work->format.order, records, span.count, keys, values);
        return;
    }

    _Alignas(LINE_BYTES) char block[2][BLOCK_RECORDS * sizeof(uint64_t)];
    for (size_t done = 0, count; done < span.count; done += count) {
        /* Blocks end where the output's cache lines are likely to. */
        count = min_u64(BLOCK_RECORDS - (span.first + done) % BLOCK_RECORDS, span.count - done);
        work->io_kernels->unpack(&work->format.order, records + done * work->format.width_bytes,
                                 count, keys ? block[0] : NULL, block[1]);
        if (keys)
            stream_copy(keys + done * key_bytes, block[0], count * key_bytes);
        if (values)
            stream_copy(values + done * value_bytes, block[1], count * value_bytes);
    }
    stream_fence();
}
