/*
 * Top-k. A selection copies out a few candidates that include the top k, and those are sorted. It
 * first tries a threshold from a sample, and turns to radix selection if that fails or k is large.
 */
#include "daemon/gpu/sort/job_copies.h"
#include "daemon/gpu/sort/operations/operations.h"
#include "daemon/gpu/sort/operations/selection.h"
#include "daemon/gpu/trace.h"

/* A job of up to this many chunks is sorted whole, in less time than selecting takes. */
#define MIN_SELECTED_CHUNKS 8

/* A round leaves 1/256 of evenly spread keys. Sorting twice that costs less than another round. */
static uint64_t sorted_count(const struct job *job, uint64_t count, const struct tile_sizes *sizes)
{
    uint64_t top_count = max_u64(job->top_count, job->reserved_top_count);

    if (top_count >= count / 2)
        return count;
    return min_u64(count, 2 * top_count + count / 128 +
                              (uint64_t)MIN_SELECTED_CHUNKS * chunk_capacity(sizes));
}

static void extend_plan(struct plan *plan, const struct job *job, const struct tuning *tuning)
{
    plan->scratch_bytes[SCRATCH_OPERATION] =
        max_u64(threshold_scratch_bytes(planned_count(job), tuning),
                radix_select_scratch_bytes(planned_count(job), tuning, plan->set->sizes));
    plan->kernels |= THRESHOLD_KERNELS | RADIX_SELECT_KERNELS | KERNEL_BIT(KERNEL_SCAN);
}

/* The candidates are sorted in `to`, so `from` still holds the input for --verify to read. */
static void add_candidates_sort(struct gpu_job *sort, uint32_t count, uint32_t push_flags)
{
    Push *push = &sort->list.push;

    gpu_job_set_range(sort, 0, count);
    push->buffers.from = push->buffers.to;
    push->packed = push_flags;
    gpu_job_add_method(sort);
}

/* A wrong result may be written only where a second attempt does not need what was there. */
static bool may_write_early(const struct gpu_job *sort)
{
    const struct job *job = sort->job;

    return !gpu_job_is_checked(sort) && !array_same(&job->keys, &job->keys_out) &&
           !(job->values.buffer && array_same(&job->values, &job->values_out));
}

/* Usually this is the whole job, in one submission. */
static bool try_threshold(struct gpu_job *sort, bool *has_failed, struct error *error)
{
    const struct gpu_job before = *sort;
    uint32_t count = threshold_add_selection(sort);

    *has_failed = true;
    if (count == 0)
        return true;
    add_candidates_sort(sort, count, PUSH_INDIRECT);
    if (may_write_early(sort))
        copies_add_kernels(sort);
    if (!gpu_job_await(sort, VERDICT_NO_THRESHOLD, has_failed, error))
        return false;

    trace_path(sort->lane->tuning, *has_failed ? "failed threshold" : "threshold");
    if (*has_failed)
        gpu_job_rewind(sort, &before);
    return true;
}

static bool add_dispatches(struct gpu_job *sort, struct error *error)
{
    bool has_failed;
    uint32_t count;

    if (!gpu_job_selects(sort)) {
        copies_add_inputs(sort);
        gpu_job_add_sort(sort, 0, sort->job->count);
        return true;
    }

    copies_skip_inputs(sort);
    if (!try_threshold(sort, &has_failed, error))
        return false;
    if (!has_failed)
        return true;
    if (!radix_select(sort, &count, error))
        return false;
    add_candidates_sort(sort, count, 0);
    return true;
}

const struct operation top_k_operation = {
    .id = OPERATION_TOP,
    .name = "top-k",
    .sorted_count = sorted_count,
    .extend_plan = extend_plan,
    .add_dispatches = add_dispatches,
};
