#include "daemon/gpu/sort/planner.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/gpu/sort/methods/sample_sort.h"
#include "daemon/gpu/sort/operations/operations.h"
#include "daemon/log.h"
#include "daemon/util.h"

struct plan_key {
    const struct pipeline_set *set;
    const struct method *method;
    uint64_t kernels;
    uint64_t max_count;
};

struct planner {
    struct pipelines *pipelines;
    const struct tuning *tuning;
    _Atomic unsigned disabled[OPERATIONS]; /* a bit for each algorithm */

    pthread_mutex_t lock; /* guards the cache */
    size_t count;
    struct plan_key cache[]; /* the latest used first */
};

struct planner *planner_new(struct pipelines *pipelines, const struct tuning *tuning,
                            struct error *error)
{
    struct planner *planner =
        error_calloc(sizeof *planner + tuning->plans * sizeof(struct plan_key), error);

    if (planner)
        *planner = (struct planner){pipelines, tuning, .lock = PTHREAD_MUTEX_INITIALIZER};
    return planner;
}

void planner_free(struct planner *planner)
{
    free(planner);
}

static const struct method *named_method(enum algorithm algorithm, uint64_t count,
                                         const struct tile_sizes *sizes)
{
    switch (algorithm) {
    case ALGORITHM_ONESWEEP:
        return &onesweep_method;
    case ALGORITHM_HYBRID:
        if (count <= chunk_capacity(sizes))
            return &one_chunk_method;
        return sample_sort_suits(count, sizes) ? &splitting_hybrid_method : &hybrid_method;
    case ALGORITHM_BITONIC:
        return count <= BITONIC_BLOCK ? &one_block_method : &bitonic_method;
    case ALGORITHM_REDUCE_SCAN:
        return &reduce_scan_method;
    case ALGORITHM_AUTO:
    case ALGORITHM_CPU:
    case ALGORITHM_COUNT:
        break;
    }
    abort();
}

static const struct method *quickest_method(const struct operation *operation, uint64_t count,
                                            const struct tile_sizes *sizes,
                                            const struct tuning *tuning)
{
    if (!tuning->chained)
        return count <= BITONIC_BLOCK ? &one_block_method : &reduce_scan_method;
    if (operation->is_indirect)
        return count <= BITONIC_BLOCK ? &one_block_method : &onesweep_method;
    if (count <= chunk_capacity(sizes) || count >= sizes->hybrid_from)
        return named_method(ALGORITHM_HYBRID, count, sizes);
    if (count <= (uint64_t)tuning->few_chunks * chunk_capacity(sizes))
        return &few_chunks_method;
    return &onesweep_method;
}

/* NULL if the job's own algorithm is disabled, or every one that auto could take. */
static const struct method *choose_method(const struct planner *planner, const struct job *job,
                                          const struct operation *operation,
                                          const struct tile_sizes *sizes)
{
    static const enum algorithm fallbacks[] = {ALGORITHM_ONESWEEP, ALGORITHM_REDUCE_SCAN,
                                               ALGORITHM_BITONIC};
    unsigned disabled = planner->disabled[operation->id];
    uint64_t count = plan_sorted_count(job, operation, sizes);
    const struct method *method = job->algorithm == ALGORITHM_AUTO
                                      ? quickest_method(operation, count, sizes, planner->tuning)
                                      : named_method(job->algorithm, count, sizes);

    for (size_t i = !planner->tuning->chained; disabled >> method->algorithm & 1; i++) {
        if (job->algorithm != ALGORITHM_AUTO || i == ARRAY_LENGTH(fallbacks))
            return NULL;
        method = named_method(fallbacks[i], count, sizes);
    }
    return method;
}

bool planner_plan(struct planner *planner, const struct job *job, struct plan *plan,
                  struct error *error)
{
    struct pipeline_set *set = pipelines_for_job(planner->pipelines, job);
    const struct operation *operation = operation_of(job);
    const char *name = algorithm_names[job->algorithm];

    if (job->algorithm == ALGORITHM_CPU)
        return error_set(error, ERROR_UNSUPPORTED, "the GPU back end lacks the algorithm 'cpu'");
    if (algorithm_needs_subgroups(job->algorithm) && !planner->tuning->subgroups)
        return error_set(error, ERROR_UNSUPPORTED,
                         "algorithm %s needs subgroup operations, and this GPU runs without them",
                         name);

    const struct method *method = choose_method(planner, job, operation, set->sizes);
    if (!method)
        return error_set(error, ERROR_UNSUPPORTED,
                         "%s is disabled for %s, since it gave a wrong result on this GPU",
                         job->algorithm == ALGORITHM_AUTO ? "every algorithm" : name,
                         operation->name);
    *plan = plan_of(job, set, method, operation, planner->tuning);
    plan->avoids_reduce_scan = planner->disabled[operation->id] >> ALGORITHM_REDUCE_SCAN & 1;
    return true;
}

/*
 * A wrong plain sort disables the algorithm for segments and top-k too, since they run it. A wrong
 * onesweep also disables hybrid, which uses its kernels.
 */
void planner_disable(struct planner *planner, const struct plan *plan)
{
    enum algorithm algorithm = plan->method->algorithm;
    enum operation_id failed = plan->operation->id;
    unsigned bits = 1U << algorithm | (algorithm == ALGORITHM_ONESWEEP) << ALGORITHM_HYBRID;

    if (!(planner->disabled[failed] >> algorithm & 1))
        log_line(LOG_LEVEL_WARNING, "no longer using %s for %s, since it gave a wrong result",
                 algorithm_names[algorithm], plan->operation->name);
    for (enum operation_id id = 0; id < OPERATIONS; id++) {
        if (failed == OPERATION_SORT || id == failed)
            planner->disabled[id] |= bits;
    }
}

bool planner_has_disabled(const struct planner *planner)
{
    for (enum operation_id id = 0; id < OPERATIONS; id++) {
        if (planner->disabled[id])
            return true;
    }
    return false;
}

/*
 * Moves the plan's entry to the front of the cache, and returns whether there was one. With
 * `insert`, a missing one is added, in place of the least recently used if the cache is full.
 */
static bool move_to_front(struct planner *planner, const struct plan *plan, bool insert)
{
    const struct plan_key key = {plan->set, plan->method, plan->kernels, plan->max_count};
    size_t index = 0;

    pthread_mutex_lock(&planner->lock);
    while (index < planner->count && memcmp(&planner->cache[index], &key, sizeof key) != 0)
        index++;

    bool found = index < planner->count;
    if (!found && insert && planner->count < planner->tuning->plans)
        planner->count++;
    if (found || insert) {
        memmove(planner->cache + 1, planner->cache,
                min_u64(index, planner->count - 1) * sizeof key);
        planner->cache[0] = key;
    }
    pthread_mutex_unlock(&planner->lock);
    return found;
}

bool planner_is_cached(struct planner *planner, const struct plan *plan)
{
    return move_to_front(planner, plan, false);
}

void planner_cache(struct planner *planner, const struct plan *plan)
{
    move_to_front(planner, plan, true);
}

uint64_t planner_cache_count(struct planner *planner)
{
    pthread_mutex_lock(&planner->lock);
    uint64_t count = planner->count;
    pthread_mutex_unlock(&planner->lock);
    return count;
}
