#include "daemon/gpu/sort/plan.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/gpu/pool.h"
#include "daemon/util.h"

/* A top-k job of up to this many chunks is sorted whole, in less time than selecting takes. */
#define LEAST_SELECTED_CHUNKS 8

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

uint64_t planned_count(const struct job *job)
{
    return max_u64(job->count, job->reserved_count);
}

/* A round of selection cuts even keys to 1/256. Sorting twice that costs less than another. */
uint64_t sorted_count(const struct job *job, const struct shape *shape)
{
    uint64_t count = planned_count(job);
    uint64_t top_count = max_u64(job->top_count, job->reserved_top_count);

    if (!job->is_top || top_count >= count / 2)
        return count;
    return min_u64(count, 2 * top_count + count / 128 +
                              (uint64_t)LEAST_SELECTED_CHUNKS * shape_capacity(shape));
}

static const struct method *named_method(enum algorithm algorithm, uint64_t count,
                                         const struct shape *shape)
{
    switch (algorithm) {
    case ALGORITHM_ONESWEEP:
        return &onesweep_method;
    case ALGORITHM_HYBRID:
        return count <= shape_capacity(shape) ? &one_chunk_method : &hybrid_method;
    case ALGORITHM_BITONIC:
        return count <= BITONIC_BLOCK ? &one_block_method : &bitonic_method;
    default:
        return &reduce_scan_method;
    }
}

static const struct method *choose_method(const struct job *job, uint64_t count,
                                          const struct shape *shape, const struct tuning *tuning)
{
    if (job->algorithm != ALGORITHM_AUTO)
        return named_method(job->algorithm, count, shape);
    if (!tuning->chained)
        return count <= BITONIC_BLOCK ? &one_block_method : &reduce_scan_method;
    if (job->count_source.buffer)
        return count <= BITONIC_BLOCK ? &one_block_method : &onesweep_method;
    if (count <= shape_capacity(shape) || count >= shape->hybrid_from)
        return named_method(ALGORITHM_HYBRID, count, shape);
    if (count <= (uint64_t)tuning->few_chunks * shape_capacity(shape))
        return &few_chunks_method;
    return &onesweep_method;
}

/* Medium segments are sorted as chunks by the methods that rely on subgroups anyway. */
static uint64_t segment_kernels(const struct family *family, const struct method *method)
{
    uint64_t kernels = KERNEL_BIT(KERNEL_SURVEY) | KERNEL_BIT(KERNEL_TINY) | SCAN_KERNELS;

    if (!algorithm_needs_subgroups(method->algorithm))
        return kernels | KERNEL_BIT(KERNEL_BITONIC);
    for (unsigned i = 0; i < MEDIUM_CLASSES; i++)
        kernels |= family->mediums[i].capacity ? KERNEL_BIT(KERNEL_MEDIUM + i) : 0;
    return kernels;
}

static uint64_t kernels_around(const struct job *job, const struct family *family,
                               const struct method *method)
{
    if (job->segments.buffer)
        return segment_kernels(family, method);
    if (job->is_top)
        return KERNEL_BIT(KERNEL_SIFT) | KERNEL_BIT(KERNEL_PREFIX) | KERNEL_BIT(KERNEL_PICK);
    return method->uses_state && !job->count_source.buffer ? KERNEL_BIT(KERNEL_MERGE) : 0;
}

static struct plan outline_of(struct plans *plans, const struct job *job)
{
    struct family *family = kernels_family(plans->kernels, job);
    uint64_t count = sorted_count(job, family->shape);
    const struct method *method = choose_method(job, count, family->shape, plans->tuning);

    return (struct plan){
        .family = family,
        .method = method,
        .kernels = method->kernels | KERNEL_BIT(KERNEL_CARRY) | kernels_around(job, family, method),
        .max_count = pool_size_class(count * family->id.key_bytes) / family->id.key_bytes,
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
    if (plan->method->uses_strips)
        plan->control_bytes = strip_table_bytes(strips_for(plan->max_count, tuning, family->shape),
                                                1U << tuning->scan_bits);
    if (!plan->method->uses_state)
        return;
    plan->table_offset_bytes = round_up(sizeof(State), TABLE_ALIGNMENT);
    plan->windows_offset_bytes = round_up(plan->table_offset_bytes + chains_bytes, TABLE_ALIGNMENT);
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
    return a->family == b->family && a->method == b->method && a->kernels == b->kernels &&
           a->max_count == b->max_count;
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

    if (!kernels_build(plans->kernels, plan->family, plan->kernels, error))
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
