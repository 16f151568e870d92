#include "daemon/gpu/sort/sorter.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/gpu/sort/schedule.h"

/* A larger job fills the bus for longer than its submission takes, so gains nothing in a batch. */
#define MOST_BATCHED_KEYS (1 << 17)

struct sorter {
    const struct tuning *tuning;
    struct pool *pool;
    struct kernels *kernels;
    struct plans *plans;
};

struct sorter *sorter_new(const struct device *device, struct tuning *tuning, struct pool *pool,
                          struct lane *lane, struct error *error)
{
    struct sorter *sorter = error_calloc(sizeof *sorter, error);

    (void)lane;
    if (!sorter)
        return NULL;
    *sorter = (struct sorter){tuning, pool, .kernels = kernels_new(device, tuning, error)};
    if (sorter->kernels)
        sorter->plans = plans_new(sorter->kernels, tuning, error);
    if (!sorter->plans) {
        sorter_free(sorter);
        return NULL;
    }
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (!sorter)
        return;
    plans_free(sorter->plans);
    kernels_free(sorter->kernels);
    free(sorter);
}

bool sorter_prepare(struct sorter *sorter, const struct job *largest, uint64_t *scratch_bytes,
                    struct error *error)
{
    (void)sorter, (void)largest, (void)scratch_bytes;
    return error_set(error, ERROR_UNSUPPORTED, "the GPU takes no reservations");
}

bool sorter_accepts(struct sorter *sorter, const struct job *job, struct error *error)
{
    if (job->algorithm > ALGORITHM_HYBRID || job->algorithm == ALGORITHM_CPU)
        return error_set(error, ERROR_UNSUPPORTED, "the GPU back end lacks the algorithm '%s'",
                         algorithm_names[job->algorithm]);
    if (job->segments.buffer || job->is_top || job->count_source.buffer)
        return error_set(error, ERROR_UNSUPPORTED, "the GPU back end sorts whole arrays only");

    uint64_t most_keys =
        tuning_most_keys(sorter->tuning, kernels_family(sorter->kernels, job)->shape);
    if (job->count > most_keys)
        return error_set(error, ERROR_NO_MEMORY,
                         "the GPU sorts at most %" PRIu64 " keys at once, not %" PRIu64, most_keys,
                         job->count);

    struct plan plan = plans_draft(sorter->plans, job);
    return job->count == 0 || sort_fits(job, &plan, sorter->pool, error);
}

bool sorter_run(struct sorter *sorter, struct lane *lane, const struct job *job,
                struct outcome *outcome, struct error *error)
{
    struct plan plan;

    if (!plans_get(sorter->plans, job, &plan, &outcome->plan_cached, error))
        return false;
    outcome->algorithm = plan.method->algorithm;
    return job->count == 0 ||
           sort_run(lane, &job, &plan, 1, sorter->pool, &outcome->sort_ns, error);
}

bool sorter_batches(const struct sorter *sorter, const struct job *job)
{
    return job->count > 0 && job->count <= MOST_BATCHED_KEYS &&
           sort_takes_one_submission(job, sorter->tuning);
}

bool sorter_run_batch(struct sorter *sorter, struct lane *lane, const struct job *const *jobs,
                      size_t count, struct outcome *outcomes, struct error *error)
{
    struct plan plans[MAX_BATCH] = {0};
    uint64_t sort_ns = 0;

    for (size_t i = 0; i < count; i++) {
        if (!plans_get(sorter->plans, jobs[i], &plans[i], &outcomes[i].plan_cached, error))
            return false;
    }

    bool sorted = sort_run(lane, jobs, plans, count, sorter->pool, &sort_ns, error);
    for (size_t i = 0; i < count; i++) {
        outcomes[i].algorithm = plans[i].method->algorithm;
        outcomes[i].sort_ns = sort_ns;
    }
    return sorted;
}

uint64_t sorter_plan_count(struct sorter *sorter)
{
    return plans_count(sorter->plans);
}
