#include "daemon/gpu/sort/plan.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/gpu/pool.h"
#include "daemon/util.h"

/* Keeps each table's rows on cache lines of their own. */
#define TABLE_ALIGNMENT 256

struct plans {
    struct kernels *kernels;
    const struct tuning *tuning;

    pthread_mutex_t lock;
    size_t count;
    struct plan cache[]; /* the latest used first */
};

struct plans *plans_new(struct kernels *kernels, const struct tuning *tuning, struct error *error)
{
    struct plans *plans = error_calloc(sizeof *plans + tuning->plans * sizeof(struct plan), error);

    if (plans)
        *plans = (struct plans){kernels, tuning, .lock = PTHREAD_MUTEX_INITIALIZER};
    return plans;
}

void plans_free(struct plans *plans)
{
    free(plans);
}

static const struct method *choose_method(const struct job *job, const struct shape *shape,
                                          const struct tuning *tuning)
{
    if (job->algorithm == ALGORITHM_ONESWEEP)
        return &onesweep_method;
    if (job->count <= shape_capacity(shape))
        return &one_chunk_method;
    if (job->algorithm == ALGORITHM_HYBRID || job->count >= shape->hybrid_from)
        return &hybrid_method;
    if (job->count <= (uint64_t)tuning->few_chunks * shape_capacity(shape))
        return &few_chunks_method;
    return &onesweep_method;
}

static struct plan outline_of(struct plans *plans, const struct job *job)
{
    struct family *family = kernels_family(plans->kernels, job);

    return (struct plan){
        .family = family,
        .method = choose_method(job, family->shape, plans->tuning),
        .max_count = pool_size_class(job->count * family->id.key_bytes) / family->id.key_bytes,
    };
}

static void lay_out(struct plan *plan, const struct tuning *tuning)
{
    const struct family *family = plan->family;
    uint64_t tiles = divide_up(plan->max_count, shape_tile(family->shape));
    uint64_t windows = divide_up(plan->max_count, shape_window(family->shape)) + 1;
    uint64_t chains_bytes = 2 * tiles * (sizeof(uint32_t) << tuning->digit_bits);

    plan->keys_bytes = plan->max_count * family->id.key_bytes;
    plan->values_bytes = plan->max_count * family->id.value_bytes;
    if (!plan->method->uses_state)
        return;
    plan->chains_offset_bytes = round_up(sizeof(State), TABLE_ALIGNMENT);
    plan->windows_offset_bytes =
        round_up(plan->chains_offset_bytes + chains_bytes, TABLE_ALIGNMENT);
    plan->control_bytes = plan->windows_offset_bytes + windows * sizeof(Window);
}

struct plan plans_draft(struct plans *plans, const struct job *job)
{
    struct plan plan = outline_of(plans, job);

    lay_out(&plan, plans->tuning);
    return plan;
}

static bool same_shape(const struct plan *a, const struct plan *b)
{
    return a->family == b->family && a->method == b->method && a->max_count == b->max_count;
}

/*
 * Brings the cached plan of this shape to the front, and completes *plan from it. With `insert`, a
 * missing one is added, in place of the least recently used if the cache is full.
 */
static bool touch(struct plans *plans, struct plan *plan, bool insert)
{
    size_t index = 0;

    pthread_mutex_lock(&plans->lock);
    while (index < plans->count && !same_shape(&plans->cache[index], plan))
        index++;

    bool found = index < plans->count;
    if (found)
        *plan = plans->cache[index];
    else if (insert && plans->count < plans->tuning->plans)
        plans->count++;

    if (found || insert) {
        memmove(plans->cache + 1, plans->cache, min_u64(index, plans->count - 1) * sizeof *plan);
        plans->cache[0] = *plan;
    }
    pthread_mutex_unlock(&plans->lock);
    return found;
}

bool plans_get(struct plans *plans, const struct job *job, struct plan *plan, bool *cached,
               struct error *error)
{
    *plan = outline_of(plans, job);
    *cached = touch(plans, plan, false);
    if (*cached)
        return true;

    uint32_t merge = plan->method->uses_state ? KERNEL_BIT(KERNEL_MERGE) : 0;
    if (!kernels_build(plans->kernels, plan->family, plan->method->kernels | merge, error))
        return false;
    lay_out(plan, plans->tuning);
    touch(plans, plan, true);
    return true;
}

uint64_t plans_count(struct plans *plans)
{
    pthread_mutex_lock(&plans->lock);
    uint64_t count = plans->count;
    pthread_mutex_unlock(&plans->lock);
    return count;
}
