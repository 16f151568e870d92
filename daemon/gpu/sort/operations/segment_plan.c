#include "daemon/gpu/sort/operations/segment_plan.h"

#include "daemon/gpu/sort/job_copies.h"
#include "daemon/gpu/sort/operations/segment_steps.h"
#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/*
 * A grid that a kernel writes cannot be cut into parts. It must be a single row too, since a second
 * could reach past the end of its list. A result that is to be checked may not be written yet.
 */
static bool can_plan(const struct gpu_job *sort)
{
    const struct job *job = sort->job;
    uint64_t max_segments = min_u64(job_segment_count(job), job->count / TINY_SEGMENT);

    return sort->output_count > 0 && !gpu_job_is_checked(sort) &&
           job->count <= (sort->list.switches.dispatch_keys ?: UINT32_MAX) &&
           max_segments <= sort->lane->tuning->max_groups;
}

/* The first class that is in use and has room for a segment of average size. */
static unsigned average_class(const struct job *job, const struct segments_layout *layout)
{
    uint64_t average = divide_up(job->count, max_u64(job_segment_count(job), 1));
    unsigned size_class = 0;

    while (average > max_u64(layout->classes.lists[size_class].max_keys, TINY_SEGMENT))
        size_class++;
    return size_class;
}

static void add_plan(struct gpu_job *sort, const struct segments_layout *layout, uint32_t flags)
{
    struct dispatch_list *list = &sort->list;

    segments_use_classes(sort, layout);
    list->push.list = sort->lane->readback->address;
    list->push.step = flags | (sort->job->is_top ? PLAN_TOPS : 0);
    dispatch_list_add(list, KERNEL_PLAN_SEGMENTS, 1);
}

static uint32_t max_listed(const struct gpu_job *sort, const struct segments_layout *layout,
                           unsigned size_class)
{
    return min_u64(layout->classes.lists[size_class].room, sort->list.tuning->max_groups);
}

static void use_listed_grid(struct gpu_job *sort, unsigned size_class)
{
    size_t offset_bytes = offsetof(SegmentClasses, listed_grids) + size_class * sizeof(Grid);

    dispatch_list_use_grid(&sort->list, location_after(sort->operation_scratch, offset_bytes));
}

static void add_planned_sorts(struct gpu_job *sort, const struct segments_layout *layout,
                              bool sorts_long)
{
    struct dispatch_list *list = &sort->list;
    uint32_t max_long = max_listed(sort, layout, LONG_CLASS);
    size_t first = list->count;

    segments_add_tiny(sort, layout);
    dispatch_list_use_grid(
        list, location_after(sort->operation_scratch, offsetof(SegmentClasses, tiny_grid)));
    for (unsigned size_class = 0; size_class < MEDIUM_CLASSES; size_class++) {
        if (max_listed(sort, layout, size_class) == 0)
            continue;
        segments_add_medium(sort, layout, size_class, max_listed(sort, layout, size_class));
        use_listed_grid(sort, size_class);
    }
    if (sorts_long) {
        segments_add_strips(sort, layout, max_long, sort->job->count);
        use_listed_grid(sort, LONG_CLASS);
    }
    dispatch_list_share_barrier(list, first);
    if (sorts_long)
        segments_add_passes(sort, layout, max_long, sort->job->count);
}

/*
 * The passes for long segments take longer than a wait for the host, even when they are empty. So
 * they are recorded only if the average segment is long.
 */
bool segments_try_plan(struct gpu_job *sort, const struct segments_layout *layout,
                       bool needs_filter, SegmentClasses *classes, struct error *error)
{
    unsigned expected = needs_filter ? 0 : average_class(sort->job, layout);

    if (!can_plan(sort) || expected == HUGE_CLASS)
        return gpu_job_read(sort, classes, sort->operation_scratch, sizeof *classes, error) &&
               segments_check_offsets(sort, classes, error);

    const struct gpu_job before = *sort;
    add_plan(sort, layout,
             (needs_filter ? PLAN_FILTERED : 0) | (expected == LONG_CLASS ? PLAN_LONG : 0));
    add_planned_sorts(sort, layout, expected == LONG_CLASS);
    sort->method_push.packed |= PUSH_INDIRECT;
    segments_add_delivery(sort);
    copies_add_kernels(sort);
    if (!gpu_job_drain(sort, error))
        return false;

    *classes = *(const SegmentClasses *)sort->lane->readback->host;
    if (classes->is_complete) {
        trace_path(sort->lane->tuning,
                   classes->counts[LONG_CLASS] ? "planned long segments" : "planned segments");
        return true;
    }
    trace_path(sort->lane->tuning,
               classes->has_sorted_short ? "partly planned segments" : "unplanned segments");
    gpu_job_rewind(sort, &before);
    return gpu_job_resume(sort, error) && segments_check_offsets(sort, classes, error);
}
