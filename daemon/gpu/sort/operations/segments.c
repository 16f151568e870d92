/*
 * A segmented sort. One kernel checks the offsets and lists the segments by size. Each class is
 * then sorted in a way whose time depends on its keys, not on its segments:
 *
 *   tiny     many to a workgroup, where each key counts those before it
 *   medium   one to a workgroup, in shared memory
 *   long     all together by reduce-scan, each cut into strips of its own
 *   huge     one after another, by the plan's method; so are long ones if the job names it
 *
 * A kernel plans what it can of that; see segment_plan.h. The host plans the rest.
 */
#include "daemon/gpu/sort/operations/segments.h"

#include <stdlib.h>

#include "daemon/gpu/sort/job_copies.h"
#include "daemon/gpu/sort/operations/operations.h"
#include "daemon/gpu/sort/operations/segment_plan.h"
#include "daemon/gpu/sort/operations/segment_steps.h"
#include "daemon/util.h"

#define SORTS_PER_SUBMISSION 16

void segments_extend_plan(struct plan *plan, const struct job *job, const struct tuning *tuning)
{
    plan->scratch_bytes[SCRATCH_OPERATION] = segments_layout_of(job, plan, tuning).size_bytes;
    plan->kernels |= KERNEL_BIT(KERNEL_CLASSIFY) | KERNEL_BIT(KERNEL_PLAN_SEGMENTS) |
                     KERNEL_BIT(KERNEL_SORT_TINY) | KERNEL_BIT(KERNEL_CUT_STRIPS) | SCAN_KERNELS;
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
    if (classes->has_tiny)
        segments_add_tiny(sort, layout);
    for (unsigned size_class = 0; size_class < MEDIUM_CLASSES; size_class++) {
        if (classes->counts[size_class] > 0)
            segments_add_medium(sort, layout, size_class, classes->counts[size_class]);
    }
}

static bool record_one_by_one(struct gpu_job *sort, const Span *segments, uint32_t count,
                              struct error *error)
{
    for (uint32_t i = 0; i < count; i++) {
        gpu_job_add_sort(sort, segments[i].begin, segments[i].end);
        if (!gpu_jobs_record(sort, 1, error))
            return false;
        if ((i + 1) % SORTS_PER_SUBMISSION == 0 &&
            !(stream_submit(sort->stream, error) && stream_begin(sort->stream, error)))
            return false;
    }
    return true;
}

static bool record_huge_segments(struct gpu_job *sort, const struct segments_layout *layout,
                                 uint32_t count, struct error *error)
{
    struct location list =
        location_after(sort->operation_scratch, layout->classes.lists[HUGE_CLASS].spans);
    Span *segments = error_calloc(count * sizeof *segments, error);
    bool recorded = segments &&
                    gpu_job_read(sort, segments, list, count * sizeof *segments, error) &&
                    record_one_by_one(sort, segments, count, error);

    free(segments);
    return recorded;
}

bool segments_add_sorts(struct gpu_job *sort, const struct segments_layout *layout,
                        const SegmentClasses *classes, struct error *error)
{
    uint32_t long_count = classes->has_sorted_long ? 0 : classes->counts[LONG_CLASS];

    if (classes->counts[HUGE_CLASS] > 0 &&
        !record_huge_segments(sort, layout, classes->counts[HUGE_CLASS], error))
        return false;

    size_t first = sort->list.count;
    add_outside(sort, 0, classes->covered.begin);
    add_outside(sort, classes->covered.end, sort->job->count);
    if (!classes->has_sorted_short)
        add_short_segments(sort, layout, classes);
    if (long_count > 0)
        segments_add_strips(sort, layout, long_count, classes->long_keys);
    dispatch_list_share_barrier(&sort->list, first);
    if (long_count > 0)
        segments_add_passes(sort, layout, long_count, classes->long_keys);
    return true;
}

static bool add_dispatches(struct gpu_job *sort, struct error *error)
{
    struct segments_layout layout = segments_layout_of(sort->job, sort->plan, sort->lane->tuning);
    SegmentClasses classes;

    copies_add_inputs(sort);
    return segments_add_classify(sort, &layout, error) &&
           segments_try_plan(sort, &layout, false, &classes, error) &&
           (classes.is_complete || segments_add_sorts(sort, &layout, &classes, error));
}

const struct operation segments_operation = {
    .id = OPERATION_SEGMENTS,
    .name = "segments",
    .extend_plan = segments_extend_plan,
    .add_dispatches = add_dispatches,
    .add_delivery = segments_add_delivery,
};
