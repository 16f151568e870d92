#include "daemon/gpu/sort/execute.h"

#include <assert.h>

#include "daemon/gpu/sort/job_copies.h"
#include "daemon/gpu/sort/overlap.h"
#include "daemon/gpu/sort/staged_jobs.h"
#include "daemon/gpu/sort/verify.h"
#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/* Larger sorts would hold up the small ones behind them. */
#define MAX_QUICK_KEYS (1 << 21)

#define PHASES 3

/* Either lays the scratch out in the buffer that the job brings, or says what must be leased. */
static void find_scratch(const struct job *job, const struct plan *plan,
                         struct location scratch[SCRATCHES], uint64_t lease_bytes[SCRATCHES])
{
    struct location next = array_location(&job->scratch);

    for (enum scratch i = 0; i < SCRATCHES; i++) {
        scratch[i] = plan->scratch_bytes[i] > 0 ? next : (struct location){0};
        lease_bytes[i] = job->scratch.buffer ? 0 : plan->scratch_bytes[i];
        next = location_after(next, round_up(plan->scratch_bytes[i], TABLE_ALIGNMENT));
    }
}

/* With --verify this also runs the sorts, so that no output is written before it is checked. */
static bool add_sorts(struct gpu_job *sorts, size_t count, struct error *error)
{
    for (struct gpu_job *sort = sorts; sort < sorts + count; sort++) {
        if (gpu_job_is_checked(sort))
            copies_add_inputs(sort);
        verify_add_input(sort);
        if (!sort->plan->operation->add_dispatches(sort, error))
            return false;
        verify_add_result(sort);
    }
    return !sorts->lane->tuning->verify ||
           (gpu_jobs_record(sorts, count, error) && verify_results(sorts, count, error));
}

/*
 * A small sort reads over the bus, computes, and writes over it. If a batch's sorts start a
 * dispatch apart, the bus and the GPU's processors are busy at the same time.
 */
static void add_output_kernels(struct gpu_job *sorts, size_t count)
{
    size_t staggered = 0;

    for (size_t i = 0; i < count; i++) {
        const struct operation *operation = sorts[i].plan->operation;

        if (operation->add_delivery && !sorts[i].fault)
            operation->add_delivery(&sorts[i]);
        if (copies_add_kernels(&sorts[i]) && !sorts->lane->tuning->verify)
            sorts[i].list.lag = staggered++ % PHASES;
    }
}

/* The timer runs on while the host plans between submissions. */
static bool run_without_overlap(struct gpu_job *sorts, size_t count, struct error *error)
{
    struct gpu_timer *timer = &sorts->lane->timer;

    if (!copies_upload(sorts, count, error))
        return false;

    gpu_timer_mark(timer, sorts->stream, NULL);
    if (!add_sorts(sorts, count, error))
        return false;
    add_output_kernels(sorts, count);
    if (sorts->is_idle && sorts->list.count == 0 && !copies_need_submission(sorts))
        return copies_download(sorts, error);
    if (!gpu_jobs_record(sorts, count, error))
        return false;
    gpu_timer_mark(timer, sorts->stream, "end");
    return copies_submit(sorts, count, error) && copies_download(sorts, error);
}

static bool run(struct gpu_job *sorts, size_t count, struct outcome *outcomes, struct error *error)
{
    struct lane *lane = sorts->lane;
    bool overlaps = count == 1 && overlap_suits(sorts);
    bool are_right = true;
    uint64_t sort_ns = 0;

    /* Bad offsets are found with the GPU idle, and before any output is written. */
    gpu_timer_reset(&lane->timer);
    if (!stream_begin(sorts->stream, error) || !verify_clear_reports(sorts, count, error) ||
        !(overlaps ? overlap_run(sorts, error) : run_without_overlap(sorts, count, error)) ||
        !gpu_timer_read(&lane->timer, lane->tuning->profile, &sort_ns, error) ||
        !verify_trace(sorts, count, error))
        return error->code != ERROR_INVALID && lane_abandon(lane, error);

    for (size_t i = 0; i < count; i++) {
        const struct plan *plan = sorts[i].plan;

        outcomes[i].sort_ns = sort_ns;
        if (plan->operation->id == OPERATION_SEGMENT_TOPS)
            outcomes[i].output_count = sorts[i].output_count;
        outcomes[i].is_wrong = sorts[i].fault != NULL;
        if (outcomes[i].is_wrong)
            are_right = error_set(
                error, ERROR_VERIFY_FAILED,
                "%s on the GPU gave a result %s, and will not be used for %s again",
                algorithm_names[plan->method->algorithm], sorts[i].fault, plan->operation->name);
    }
    return are_right;
}

static struct command_stream *stream_for(struct lane *lane, const struct job *job)
{
    bool is_quick = job->count <= MAX_QUICK_KEYS && copies_are_inline(job, lane->tuning);

    return is_quick ? &lane->quick : &lane->bulk;
}

static bool lease_and_run(struct lane *lane, const struct job *jobs, const struct plan *plans,
                          size_t count, struct memory_pool *pool, struct outcome *outcomes,
                          struct error *error)
{
    uint64_t sizes_bytes[MAX_BATCH * SCRATCHES];
    struct location scratch[MAX_BATCH * SCRATCHES];
    struct allocation *leased[MAX_BATCH * SCRATCHES];
    struct gpu_job sorts[MAX_BATCH];

    for (size_t i = 0; i < count; i++)
        find_scratch(&jobs[i], &plans[i], &scratch[i * SCRATCHES], &sizes_bytes[i * SCRATCHES]);
    if (!copies_prepare(lane, jobs, error) ||
        !pool_lease(pool, sizes_bytes, count * SCRATCHES, leased, error))
        return false;

    for (size_t i = 0; i < count * SCRATCHES; i++) {
        if (leased[i])
            scratch[i] = (struct location){leased[i], 0};
    }
    struct command_stream *stream = stream_for(lane, jobs);
    for (size_t i = 0; i < count; i++) {
        sorts[i] = gpu_job_of(lane, stream, i, &jobs[i], &plans[i], &scratch[i * SCRATCHES]);
        sorts[i].is_alone = count == 1;
    }

    bool sorted = run(sorts, count, outcomes, error);
    pool_return(pool, leased, count * SCRATCHES);
    return sorted;
}

bool execute_jobs(struct lane *lane, const struct job *const *jobs, const struct plan *plans,
                  size_t count, struct memory_pool *pool, struct outcome *outcomes,
                  struct error *error)
{
    struct staged_jobs staged;

    assert(count > 0 && count <= MAX_BATCH);
    if (count > 1)
        trace_path(lane->tuning, "batch");
    if (!staged_jobs_init(&staged, lane, jobs, count, error))
        return false;

    bool sorted = lease_and_run(lane, staged.jobs, plans, count, pool, outcomes, error);
    for (size_t i = 0; i < count; i++) {
        if (sorted || (error->code == ERROR_VERIFY_FAILED && !outcomes[i].is_wrong))
            staged_jobs_deliver(&staged, i, jobs[i], &outcomes[i]);
    }
    return sorted;
}
