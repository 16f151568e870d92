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
    uint64_t max_listed = min_u64(job_segment_count(job), job->count / TINY_SEGMENT);

    return sort->output_count > 0 && !gpu_job_is_checked(sort) &&
           job->count <= (sort->list.switches.dispatch_keys ?: UINT32_MAX) &&
           max_listed <= sort->lane->tuning->max_groups;
}

/* If the segments are long on average, then at least one is. */
static bool may_all_be_short(const struct gpu_job *sort)
{
    uint64_t max_keys = TINY_SEGMENT;

    for (unsigned size_class = 0; size_class < MEDIUM_CLASSES; size_class++)
        max_keys = max_u64(max_keys, segments_max_keys(size_class, sort->plan));
    return sort->job->count <= job_segment_count(sort->job) * max_keys;
}

static void add_plan(struct gpu_job *sort, const struct segments_layout *layout, bool needs_filter)
{
    struct dispatch_list *list = &sort->list;

    segments_use_classes(sort, layout);
    list->push.list = sort->lane->readback->address;
    list->push.step = (sort->job->is_top ? PLAN_TOPS : 0) | (needs_filter ? PLAN_FILTERED : 0);
    dispatch_list_add(list, KERNEL_PLAN_SEGMENTS, 1);
}

static void add_planned_sorts(struct gpu_job *sort, const struct segments_layout *layout)
{
    struct dispatch_list *list = &sort->list;
    struct location classes = sort->operation_scratch;
    size_t first = list->count;

    segments_add_tiny(sort, layout);
    dispatch_list_use_grid(list, location_after(classes, offsetof(SegmentClasses, tiny_grid)));
    for (unsigned size_class = 0; size_class < MEDIUM_CLASSES; size_class++) {
        uint32_t room = layout->classes.lists[size_class].room;
        size_t grid_offset = offsetof(SegmentClasses, medium_grids) + size_class * sizeof(Grid);

        if (room == 0)
            continue;
        segments_add_medium(sort, layout, size_class, min_u64(room, list->tuning->max_groups));
        dispatch_list_use_grid(list, location_after(classes, grid_offset));
    }
    dispatch_list_share_barrier(list, first);
}

bool segments_try_plan(struct gpu_job *sort, const struct segments_layout *layout,
                       bool needs_filter, SegmentClasses *classes, struct error *error)
{
    if (!can_plan(sort) || !(needs_filter || may_all_be_short(sort)))
        return gpu_job_read(sort, classes, sort->operation_scratch, sizeof *classes, error) &&
               segments_check_offsets(sort, classes, error);

    const struct gpu_job before = *sort;
    add_plan(sort, layout, needs_filter);
    add_planned_sorts(sort, layout);
    sort->method_push.packed |= PUSH_INDIRECT;
    segments_add_delivery(sort);
    copies_add_kernels(sort);
    if (!gpu_job_drain(sort, error))
        return false;

    *classes = *(const SegmentClasses *)sort->lane->readback->host;
    trace_path(sort->lane->tuning, classes->is_planned ? "planned segments" : "unplanned segments");
    if (classes->is_planned)
        return true;
    gpu_job_rewind(sort, &before);
    return gpu_job_resume(sort, error) && segments_check_offsets(sort, classes, error);
}
