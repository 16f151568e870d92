/*
 * The segments are divided into tasks of equal cost, where a key and an offset count one each.
 * A worker sorts the small segments of its task a batch at a time, and the others one by one. Any
 * segment that would hold one worker up for too long is left until last, and gets the whole pool.
 */
#include "daemon/cpu/segments.h"

#include "daemon/cpu/parallel_copy.h"
#include "daemon/cpu/radix_sort.h"
#include "daemon/cpu/segment_offsets.h"
#include "daemon/cpu/top_k.h"
#include "daemon/util.h"

#define TASK_COST (32 * KIB)

/* Records of neighbouring segments that are read, sorted and written together. */
#define BATCH_RECORDS 1024

/* A top-k selects before it sorts in a segment of at least so many keys, and so many times k. */
#define MIN_SELECTED_RECORDS 128
#define MIN_SELECTED_RATIO 4

struct segments {
    const struct workspace *work;
    struct thread_pool *pool;
    const uint64_t *offsets;
    const uint64_t *output_offsets; /* the same, except in a top-k */
    size_t count;
    size_t max_alone;   /* records of a segment that one worker sorts */
    struct span margin; /* the keys before or after all segments, while they are copied */
};

static struct span span_of(const struct segments *segments, size_t first, size_t end)
{
    return (struct span){segments->offsets[first],
                         segments->offsets[end] - segments->offsets[first]};
}

/* The first segment with at least this cost before it, or the count of segments. */
static size_t segment_at_cost(const struct segments *segments, uint64_t cost)
{
    size_t low = 0, high = segments->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (segments->offsets[middle] + middle < cost)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Gives a part that holds these segments its place in the outputs. */
static struct workspace with_outputs(struct workspace part, const struct segments *segments,
                                     size_t first, size_t end)
{
    part.index_origin = part.job->indices_in_segment ? part.first : 0;
    part.output_first = segments->output_offsets[first];
    part.output_count = segments->output_offsets[end] - part.output_first;
    return part;
}

static bool gains_by_selecting(size_t count, size_t wanted)
{
    return count >= MIN_SELECTED_RECORDS && count / MIN_SELECTED_RATIO >= wanted;
}

static void read_batch(struct workspace part, const uint64_t *offsets, size_t count, char *records)
{
    if (!part.job->indices_in_segment) {
        workspace_read(&part, (struct span){0, part.count}, records);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        struct span span = {offsets[i] - part.first, offsets[i + 1] - offsets[i]};

        part.index_origin = offsets[i];
        workspace_read(&part, span, records + span.first * part.format.width_bytes);
    }
}

static void sort_batch(const struct segments *segments, unsigned worker, size_t first, size_t end)
{
    const struct workspace part =
        with_outputs(workspace_part_alone(segments->work, span_of(segments, first, end), worker),
                     segments, first, end);
    const size_t width = part.format.width_bytes;
    const uint64_t *offsets = segments->offsets;
    const uint64_t *output_offsets = segments->output_offsets;
    char *records = workspace_spare(&part, 0, 1);
    char *spare = workspace_spare(&part, 0, 0);
    struct histograms *histograms = &workspace_worker(&part, 0)->histograms;

    read_batch(part, offsets + first, end - first, records);
    for (size_t i = first; i < end; i++) {
        char *own = records + (offsets[i] - part.first) * width;
        char *place = records + (output_offsets[i] - part.output_first) * width;
        size_t count = offsets[i + 1] - offsets[i];
        size_t wanted = output_offsets[i + 1] - output_offsets[i];

        if (gains_by_selecting(count, wanted))
            count = top_k_prune(&part, own, count, wanted);
        if (count > 1)
            cache_sort_in_place(&part.format, own, count, spare, histograms);
        if (place != own)
            memmove(place, own, wanted * width);
    }
    workspace_write(&part, (struct span){0, part.output_count}, records);
}

static void sort_alone(const struct segments *segments, unsigned worker, size_t index)
{
    struct workspace part = with_outputs(
        workspace_part_alone(segments->work, span_of(segments, index, index + 1), worker), segments,
        index, index + 1);

    if (gains_by_selecting(part.count, part.output_count) &&
        workspace_list_records(part.output_count) <= part.cache_records)
        top_k_sort_alone(&part);
    else
        radix_sort(&part, segments->pool);
}

static void sort_together(const struct segments *segments, size_t index)
{
    struct workspace part =
        with_outputs(workspace_part(segments->work, span_of(segments, index, index + 1)), segments,
                     index, index + 1);

    workspace_plan_lists(&part);
    if (part.list_count > 0)
        top_k_sort(&part, segments->pool);
    else
        radix_sort(&part, segments->pool);
}

static void sort_task(void *context, unsigned worker, size_t index)
{
    const struct segments *segments = context;
    size_t max_batched = min_u64(BATCH_RECORDS, segments->work->cache_records);
    size_t last = segment_at_cost(segments, (index + 1) * TASK_COST);

    for (size_t first = segment_at_cost(segments, index * TASK_COST), end; first < last;
         first = end) {
        end = first + 1;
        while (end < last && span_of(segments, first, end + 1).count <= max_batched)
            end++;

        struct span span = span_of(segments, first, end);
        if (end - first > 1)
            sort_batch(segments, worker, first, end);
        else if (span.count > 0 && span.count <= segments->max_alone)
            sort_alone(segments, worker, first);
    }
}

/* A segment that costs more than a step is the last to begin before some multiple of that step. */
static void sort_huge_ones(const struct segments *segments)
{
    size_t step = segments->max_alone;

    for (size_t cost = step, seen = 0; seen < segments->count; cost += step) {
        size_t end = segment_at_cost(segments, cost);

        if (end > seen && span_of(segments, end - 1, end).count > segments->max_alone)
            sort_together(segments, end - 1);
        seen = end;
    }
}

static void copy_task(void *context, unsigned worker, size_t index)
{
    const struct segments *segments = context;
    size_t end = min_u64((index + 1) * TASK_COST, segments->margin.count);
    _Alignas(LINE_BYTES) char block[BLOCK_RECORDS * WIDEST_RECORD_BYTES];

    (void)worker;
    for (size_t at = index * TASK_COST; at < end; at += BLOCK_RECORDS) {
        struct span span = {segments->margin.first + at, min_u64(BLOCK_RECORDS, end - at)};

        workspace_read(segments->work, span, block);
        workspace_write(segments->work, span, block);
    }
}

static void copy_margin(struct segments *segments, size_t first, size_t end)
{
    const struct job *job = segments->work->job;

    if (array_same(&job->keys, &job->keys_out) && array_same(&job->values, &job->values_out))
        return;
    segments->margin = (struct span){first, end - first};
    thread_pool_run(segments->pool, segments->work->worker_count, divide_up(end - first, TASK_COST),
                    copy_task, segments);
}

static void sort_all(struct segments *segments)
{
    const struct workspace *work = segments->work;

    thread_pool_run(segments->pool, work->worker_count,
                    divide_up(work->count + segments->count, TASK_COST), sort_task, segments);
    sort_huge_ones(segments);
}

/* In place, one segment's result would land on another's input. So all go to scratch first. */
static void sort_through_scratch(struct segments segments, uint64_t output_count)
{
    const struct job *job = segments.work->job;
    struct buffer result = {BUFFER_DEVICE, .host = segments.work->result};
    uint64_t keys_bytes =
        job->keys_out.buffer ? output_count * job_element_bytes(job, ARRAY_KEYS) : 0;
    struct job redirected = *job;
    struct workspace work = *segments.work;

    redirected.keys_out = (struct array){keys_bytes ? &result : NULL, 0, keys_bytes};
    if (job->values_out.buffer)
        redirected.values_out = (struct array){&result, round_up(keys_bytes, LINE_BYTES),
                                               output_count * job->value_size_bytes};
    work.job = &redirected;
    segments.work = &work;
    sort_all(&segments);

    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++)
        if (redirected.arrays[role].buffer == &result)
            copy_in_parallel(segments.pool, array_host(&job->arrays[role]),
                             array_host(&redirected.arrays[role]),
                             redirected.arrays[role].size_bytes);
}

static uint64_t select_in_all(struct segments *segments)
{
    const struct workspace *work = segments->work;
    uint64_t output_count =
        segments_place_outputs(work->job, work->offsets, segments->pool, work->output_offsets);

    segments->output_offsets = work->output_offsets;
    if (output_count > 0 && workspace_needs_result(work->job))
        sort_through_scratch(*segments, output_count);
    else if (output_count > 0)
        sort_all(segments);
    return output_count;
}

bool segments_sort(const struct workspace *work, struct thread_pool *pool, uint64_t *output_count,
                   struct error *error)
{
    const struct array *given = &work->job->segments;
    struct segments segments = {
        .work = work,
        .pool = pool,
        .offsets = work->offsets,
        .output_offsets = work->offsets,
        .count = job_segment_count(work->job),
        .max_alone = workspace_max_alone(work),
    };

    copy_in_parallel(pool, work->offsets, array_host(given), given->size_bytes);
    if (!segments_check(work->job, segments.offsets, pool, error))
        return false;

    if (work->job->is_top) {
        *output_count = select_in_all(&segments);
        return true;
    }
    copy_margin(&segments, 0, segments.offsets[0]);
    copy_margin(&segments, segments.offsets[segments.count], work->count);
    sort_all(&segments);
    return true;
}
