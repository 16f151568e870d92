/*
 * A segmented sort. One kernel checks the offsets and lists the segments by size. Each class is
 * then sorted in a way whose time depends on its keys, not on its segments:
 *
 *   tiny     many to a workgroup, where each key counts those before it
 *   medium   one to a workgroup, in shared memory
 *   long     all together by reduce-scan, each cut into strips of its own
 *   huge     one after another, by the plan's method; so are long ones if the job names it
 *
 * The host reads the lists and plans that, unless a kernel can; see segment_plan.h.
 */
#include "daemon/gpu/sort/operations/segments.h"

#include <stdlib.h>

#include "daemon/gpu/sort/job_copies.h"
#include "daemon/gpu/sort/operations/operations.h"
#include "daemon/gpu/sort/operations/segment_plan.h"
#include "daemon/gpu/sort/operations/segment_steps.h"
#include "daemon/util.h"

/* A segment is huge if it has at least this many chunks, and this fraction of all keys. */
#define MIN_HUGE_CHUNKS 64
#define HUGE_FRACTION 16

#define SORTS_PER_SUBMISSION 16
#define STRIPS_PER_WRITE 1024

void segments_extend_plan(struct plan *plan, const struct job *job, const struct tuning *tuning)
{
    plan->scratch_bytes[SCRATCH_OPERATION] = segments_layout_of(job, plan, tuning).size_bytes;
    plan->kernels |= KERNEL_BIT(KERNEL_CLASSIFY) | KERNEL_BIT(KERNEL_PLAN_SEGMENTS) |
                     KERNEL_BIT(KERNEL_SORT_TINY) | SCAN_KERNELS;
    if (job->is_top || job->indices_in_segment)
        plan->kernels |= KERNEL_BIT(KERNEL_DELIVER);
    for (unsigned i = 0; i < MEDIUM_CLASSES; i++) {
        if (segments_max_keys(i, plan) > 0)
            plan->kernels |= KERNEL_BIT(segments_use_chunks(plan) ? KERNEL_SORT_MEDIUM + i
                                                                  : KERNEL_BLOCK_STAGES);
    }
}

/* Keys outside all segments are copied to the result unchanged. */
static void add_outside(struct gpu_job *sort, uint32_t begin, uint32_t end)
{
    if (begin == end || (sort->job->is_top && !gpu_job_is_checked(sort)))
        return;
    gpu_job_set_range(sort, begin, end);
    dispatch_list_add_copy(&sort->list);
}

static void add_short_segments(struct gpu_job *sort, const struct segments_layout *layout,
                               const SegmentClasses *classes)
{
    size_t first = sort->list.count;

    add_outside(sort, 0, classes->covered.begin);
    add_outside(sort, classes->covered.end, sort->job->count);
    if (classes->has_tiny)
        segments_add_tiny(sort, layout);
    for (unsigned size_class = 0; size_class < MEDIUM_CLASSES; size_class++) {
        if (classes->counts[size_class] > 0)
            segments_add_medium(sort, layout, size_class, classes->counts[size_class]);
    }
    dispatch_list_share_barrier(&sort->list, first);
}

static uint32_t size_of(Span span)
{
    return span.end - span.begin;
}

static bool gets_own_sort(const struct gpu_job *sort, Span segment)
{
    const struct job *job = sort->job;
    uint64_t min_huge = (uint64_t)MIN_HUGE_CHUNKS * chunk_capacity(sort->plan->set->sizes);

    if (sort->plan->method == &reduce_scan_method)
        return false;
    return job->algorithm != ALGORITHM_AUTO || sort->plan->avoids_reduce_scan ||
           size_of(segment) >= max_u64(min_huge, job->count / HUGE_FRACTION);
}

/* Sorts the segments that get a sort of their own, and removes them from the list. */
static bool sort_one_by_one(struct gpu_job *sort, Span *segments, uint32_t *count,
                            struct error *error)
{
    uint32_t left = 0;

    for (uint32_t i = 0; i < *count; i++) {
        if (!gets_own_sort(sort, segments[i])) {
            segments[left++] = segments[i];
            continue;
        }
        gpu_job_add_sort(sort, segments[i].begin, segments[i].end);
        if (!gpu_jobs_record(sort, 1, error))
            return false;
        if ((i + 1 - left) % SORTS_PER_SUBMISSION == 0 &&
            !(stream_submit(sort->stream, error) && stream_begin(sort->stream, error)))
            return false;
    }
    *count = left;
    return true;
}

/* Returns how many strips it wrote. */
static uint32_t write_strips(struct gpu_job *sort, struct location list, const Span *segments,
                             uint32_t count, uint32_t strip_keys)
{
    Strip strips[STRIPS_PER_WRITE];
    uint32_t total = 0;

    for (const Span *segment = segments; segment < segments + count; segment++) {
        Span peers = {total, total + divide_up(size_of(*segment), strip_keys)};

        for (uint64_t begin = segment->begin; begin < segment->end; begin += strip_keys) {
            Span keys = {begin, min_u64(begin + strip_keys, segment->end)};
            uint32_t held = total++ % STRIPS_PER_WRITE + 1;

            strips[held - 1] = (Strip){keys, peers, segment->begin};
            if (held == STRIPS_PER_WRITE || (total == peers.end && segment == segments + count - 1))
                gpu_job_write(sort, location_after(list, (total - held) * sizeof(Strip)), strips,
                              held * sizeof(Strip));
        }
    }
    return total;
}

static void add_strips(struct gpu_job *sort, const struct segments_layout *layout,
                       const Span *segments, uint32_t count)
{
    struct dispatch_list *list = &sort->list;
    const struct tile_sizes *sizes = list->set->sizes;
    struct location strips = location_after(sort->operation_scratch, layout->strips_bytes);
    uint64_t keys = 0;

    for (uint32_t i = 0; i < count; i++)
        keys += size_of(segments[i]);
    if (keys == 0)
        return;

    uint32_t strip_keys = round_up(divide_up(keys, strips_for(keys, list->tuning, sizes)),
                                   tuning_scan_tile(list->tuning, sizes));
    gpu_job_set_range(sort, 0, sort->job->count);
    list->push.strips = write_strips(sort, strips, segments, count, strip_keys);
    list->push.list = location_address(strips);
    list->push.table = segments_address(sort, layout->table_bytes);
    add_scan_passes(list);
}

static bool record_long_segments(struct gpu_job *sort, const struct segments_layout *layout,
                                 uint32_t count, struct error *error)
{
    struct location long_list =
        location_after(sort->operation_scratch, layout->classes.lists[LONG_CLASS].spans);
    Span *segments = error_calloc(count * sizeof *segments, error);
    bool recorded = segments &&
                    gpu_job_read(sort, segments, long_list, count * sizeof *segments, error) &&
                    sort_one_by_one(sort, segments, &count, error);

    if (recorded)
        add_strips(sort, layout, segments, count);
    free(segments);
    return recorded;
}

bool segments_add_sorts(struct gpu_job *sort, const struct segments_layout *layout,
                        const SegmentClasses *classes, struct error *error)
{
    if (classes->counts[LONG_CLASS] > 0 &&
        !record_long_segments(sort, layout, classes->counts[LONG_CLASS], error))
        return false;
    add_short_segments(sort, layout, classes);
    return true;
}

static bool add_dispatches(struct gpu_job *sort, struct error *error)
{
    struct segments_layout layout = segments_layout_of(sort->job, sort->plan, sort->lane->tuning);
    SegmentClasses classes;

    copies_add_inputs(sort);
    return segments_add_classify(sort, &layout, error) &&
           segments_try_plan(sort, &layout, false, &classes, error) &&
           (classes.is_planned || segments_add_sorts(sort, &layout, &classes, error));
}

const struct operation segments_operation = {
    .id = OPERATION_SEGMENTS,
    .name = "segments",
    .extend_plan = segments_extend_plan,
    .add_dispatches = add_dispatches,
    .add_delivery = segments_add_delivery,
};
