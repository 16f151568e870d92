/* Sorts a whole array, whose count is either in the job or, if it is indirect, in GPU memory. */
#include "daemon/gpu/sort/job_copies.h"
#include "daemon/gpu/sort/operations/operations.h"

/* A large sort from host memory ends in a merge; see overlap.h. */
static void extend_plan(struct plan *plan, const struct job *job, const struct tuning *tuning)
{
    (void)job;
    if (plan->method->uses_state && !tuning->verify)
        plan->kernels |= KERNEL_BIT(KERNEL_MERGE);
}

/* Waiting to hear whether the remainder has work takes less time than its empty dispatches. */
static bool add_remainder_if_needed(struct gpu_job *sort, struct error *error)
{
    const struct method *method = sort->plan->method;
    bool is_needed = method->add_remainder != NULL;

    if (is_needed && sort->is_alone && !gpu_job_is_checked(sort) &&
        !gpu_job_await(sort, VERDICT_REMAINDER, &is_needed, error))
        return false;
    if (is_needed)
        method->add_remainder(&sort->list);
    return true;
}

static bool add_dispatches(struct gpu_job *sort, struct error *error)
{
    const struct method *method = sort->plan->method;
    bool is_direct = method->has_output && !gpu_job_is_checked(sort);

    if (is_direct)
        copies_skip_inputs(sort);
    else
        copies_add_inputs(sort);
    gpu_job_set_range(sort, 0, sort->job->count);
    if (is_direct)
        sort->list.output = copies_claim_outputs(sort);
    method->add_dispatches(&sort->list);
    return add_remainder_if_needed(sort, error);
}

const struct operation sort_operation = {
    .id = OPERATION_SORT,
    .name = "sorts",
    .is_plain = true,
    .extend_plan = extend_plan,
    .add_dispatches = add_dispatches,
};

const struct operation indirect_operation = {
    .id = OPERATION_SORT,
    .name = "sorts",
    .is_indirect = true,
    .add_dispatches = add_dispatches,
};
