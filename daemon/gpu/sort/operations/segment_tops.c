/*
 * Top-k with segments: the segments are sorted, and the first k of each are copied together. If
 * they are long, a filter first cuts each down to a few candidates.
 */
#include "daemon/gpu/sort/job_copies.h"
#include "daemon/gpu/sort/operations/operations.h"
#include "daemon/gpu/sort/operations/segment_plan.h"
#include "daemon/gpu/sort/operations/segment_steps.h"
#include "daemon/gpu/sort/operations/segments.h"
#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/* The filter pays for segments that average this many keys, and this many for each one wanted. */
#define MIN_FILTERED_KEYS 1024
#define MIN_KEYS_PER_WANTED 8

/*
 * One workgroup reads a segment, so none may be much longer than the rest of the job takes. The
 * upper limit keeps its loops within what lavapipe allows.
 */
#define SHORT_FILTER_BLOCKS 32
#define LONGEST_FRACTION 32
#define MAX_FILTER_BLOCKS 1024

static void extend_plan(struct plan *plan, const struct job *job, const struct tuning *tuning)
{
    segments_extend_plan(plan, job, tuning);
    plan->kernels |= KERNEL_BIT(KERNEL_PLACE_TOPS) | KERNEL_BIT(KERNEL_CHOOSE_FILTER) |
                     KERNEL_BIT(KERNEL_FILTER_TOP);
}

static void add_place_tops(struct gpu_job *sort, const struct segments_layout *layout)
{
    struct dispatch_list *list = &sort->list;
    uint32_t top_count = min_u64(sort->job->top_count, sort->job->count);

    list->push.list = segments_address(sort, layout->starts_bytes);
    list->push.table = segments_address(sort, layout->sums_bytes);
    list->push.strips = portable_blocks_in(list, layout->classes.offset_count);
    list->push.end = top_count;
    if (list->push.strips > 1) {
        dispatch_list_add(list, KERNEL_PLACE_TOPS, list->push.strips);
        add_scan(list, 1);
    }
    list->push.step = 1;
    list->push.end = top_count;
    dispatch_list_add(list, KERNEL_PLACE_TOPS, list->push.strips);
}

/* --verify checks whole segments, so it needs them sorted whole. */
static bool filter_suits(const struct gpu_job *sort)
{
    const struct job *job = sort->job;
    uint64_t groups = FILTER_GROUPS_PER_THREAD * (uint64_t)sort->lane->tuning->portable_workgroup;

    return !gpu_job_is_checked(sort) && sort->output_count > 0 && job->top_count <= groups / 2 &&
           job->count / job_segment_count(job) >=
               max_u64(MIN_FILTERED_KEYS, MIN_KEYS_PER_WANTED * job->top_count);
}

static uint32_t max_filtered_keys(const struct gpu_job *sort)
{
    const struct dispatch_list *list = &sort->list;
    uint64_t fair_blocks = portable_blocks_in(list, sort->job->count / LONGEST_FRACTION);
    uint64_t blocks = min_u64(max_u64(fair_blocks, SHORT_FILTER_BLOCKS), MAX_FILTER_BLOCKS);

    return blocks * STREAM_KEYS_PER_THREAD * list->tuning->portable_workgroup;
}

/*
 * Leaves the candidates in `to`, which becomes `from`, and lists them in place of the segments. If
 * a segment is too long it does nothing, and is_filtered stays 0.
 */
static void add_filter(struct gpu_job *sort, const struct segments_layout *layout)
{
    struct dispatch_list *list = &sort->list;

    copies_skip_inputs(sort);
    segments_use_classes(sort, layout);
    list->push.end = max_filtered_keys(sort);
    dispatch_list_add(list, KERNEL_CHOOSE_FILTER, 1);
    list->push.end = sort->job->top_count;
    dispatch_list_add(list, KERNEL_FILTER_TOP, job_segment_count(sort->job));

    for (unsigned i = GPU_ARRAY_KEYS; i <= GPU_ARRAY_VALUES; i++)
        sort->arrays[i].from = sort->arrays[i].to;
    sort->method_push.packed &= ~PUSH_UNTRUSTED;
}

static bool add_dispatches(struct gpu_job *sort, struct error *error)
{
    struct segments_layout layout = segments_layout_of(sort->job, sort->plan, sort->lane->tuning);
    const struct gpu_job unfiltered = *sort;
    bool filters = filter_suits(sort);
    SegmentClasses classes;

    if (!segments_add_classify(sort, &layout, error))
        return false;
    add_place_tops(sort, &layout);
    if (filters)
        add_filter(sort, &layout);
    else
        copies_add_inputs(sort);
    if (!segments_try_plan(sort, &layout, filters, &classes, error))
        return false;

    sort->output_count = classes.output_count;
    if (filters)
        trace_path(sort->lane->tuning, classes.is_filtered ? "filter" : "too long to filter");
    if (filters && !classes.is_filtered) {
        gpu_job_rewind(sort, &unfiltered);
        copies_add_inputs(sort);
    }
    return classes.is_complete || segments_add_sorts(sort, &layout, &classes, error);
}

const struct operation segment_tops_operation = {
    .id = OPERATION_SEGMENT_TOPS,
    .name = "top-k with segments",
    .extend_plan = extend_plan,
    .add_dispatches = add_dispatches,
    .add_delivery = segments_add_delivery,
};
