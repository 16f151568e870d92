#include "daemon/columns/small_keys.h"

#include "daemon/columns/counting_sort.h"
#include "daemon/cpu/workspace.h"
#include "daemon/util.h"

#define KEYS_PER_TASK (64 * KIB)
#define ORDINAL_SHIFT 16

/* Offsets in the host memory. */
struct small_layout {
    struct backend *sorter;
    uint64_t wide_bytes;
    uint64_t small_bytes; /* for keys on their way from GPU memory, or back */
    uint64_t count_bytes;
    uint64_t scratch_bytes;
    struct host_layout whole;
};

/* The same job on u32 keys at the start of `buffer`, which are sorted in place. */
static struct job wide_job_of(const struct job *job, struct buffer *buffer)
{
    struct job wide = *job;

    wide.key_type = KEY_U32;
    wide.descending = false;
    wide.bit_low = ORDINAL_SHIFT + job->bit_low;
    wide.bit_high = ORDINAL_SHIFT + job->bit_high;
    wide.keys = (struct array){buffer, 0, 0};
    if (job->keys_out.buffer)
        wide.keys_out = wide.keys;
    return job_with_count(&wide, job->count);
}

/* The wide job before it has any memory, for questions about it. */
static struct job wide_shape_of(const struct job *job, struct buffer *stand_in)
{
    *stand_in = (struct buffer){BUFFER_SHARED, job->count * sizeof(uint32_t), .host = stand_in};
    return wide_job_of(job, stand_in);
}

static struct small_layout lay_out(const struct host_resources *resources, const struct job *job,
                                   struct backend *sorter)
{
    struct small_layout layout = {.sorter = sorter};
    bool has_gpu_keys = array_is_on_gpu(&job->keys) || array_is_on_gpu(&job->keys_out);
    struct buffer stand_in;
    struct job wide = wide_shape_of(job, &stand_in);

    layout.wide_bytes = host_layout_add(&layout.whole, wide.keys.size_bytes);
    layout.small_bytes = host_layout_add(&layout.whole, has_gpu_keys ? job->keys.size_bytes : 0);
    layout.count_bytes = host_layout_add(&layout.whole, sizeof(uint32_t));
    host_layout_end_attached(&layout.whole);
    if (sorter == resources->cpu)
        layout.scratch_bytes =
            host_layout_add(&layout.whole, workspace_max_scratch_bytes(resources->settings, &wide));
    return layout;
}

/* A reservation on the CPU holds all of the host memory. One on a GPU holds only that GPU's. */
static bool has_reserved_host_memory(const struct host_resources *resources, const struct job *job)
{
    return job->scratch.buffer && resources->backend == resources->cpu;
}

bool small_keys_prepare(const struct host_resources *resources, const struct job *largest,
                        uint64_t *scratch_bytes, struct error *error)
{
    struct backend *backend = resources->backend;
    struct buffer stand_in;
    struct job wide = wide_shape_of(largest, &stand_in);

    if (!backend->ops->prepare(backend, &wide, scratch_bytes, error))
        return false;
    if (backend == resources->cpu)
        *scratch_bytes = lay_out(resources, largest, backend).whole.size_bytes;
    return true;
}

/* The CPU stands in for a GPU that the wide keys are too large for, if it can reach the job. */
static bool choose_layout(const struct host_resources *resources, const struct job *job,
                          struct small_layout *layout, struct error *error)
{
    struct backend *sorter = resources->backend;
    struct buffer stand_in;
    struct job wide = wide_shape_of(job, &stand_in);

    if (!sorter->ops->accepts(sorter, &wide, error)) {
        if (error->code != ERROR_NO_MEMORY || job->algorithm != ALGORITHM_AUTO ||
            job->scratch.buffer || !job_is_in_host_memory(&wide))
            return false;
        sorter = resources->cpu;
    }
    *layout = lay_out(resources, job, sorter);
    return true;
}

bool small_keys_accepts(const struct host_resources *resources, const struct job *job,
                        struct error *error)
{
    struct small_layout layout;

    return choose_layout(resources, job, &layout, error) &&
           (has_reserved_host_memory(resources, job) ||
            arena_admits(resources->arena, layout.whole.size_bytes, error));
}

/* Widening and narrowing ---------------------------------------------------------------------- */

struct conversion {
    void *small;
    uint32_t *wide;
    uint64_t count;
    uint32_t key_bytes;
    struct key_order order;
};

/* key_ordinal() in 16 bits, which gives a vector four times the lanes. */
static inline uint32_t widen(const struct key_order *order, uint16_t key, unsigned sign_shift)
{
    uint16_t negative_flip = (uint16_t)order->negative_flip & (uint16_t) - (key >> sign_shift);
    uint16_t code = (key ^ (uint16_t)order->flip ^ negative_flip) - (uint16_t)order->bias;
    uint16_t ordinal = code & (uint16_t)order->mask;

    ordinal = ordinal < (uint16_t)order->first_nan ? ordinal : (uint16_t)order->first_nan;
    ordinal -= ordinal == (uint16_t)order->second_zero && order->bias;
    return (uint32_t)ordinal << ORDINAL_SHIFT | key;
}

static void widen_task(void *context, unsigned worker, size_t task)
{
    const struct conversion all = *(const struct conversion *)context;
    uint64_t first = task * KEYS_PER_TASK;
    uint64_t end = min_u64(first + KEYS_PER_TASK, all.count);

    (void)worker;
    if (all.key_bytes == 1)
        for (uint64_t i = first; i < end; i++)
            all.wide[i] = widen(&all.order, ((const uint8_t *)all.small)[i], 7);
    else
        for (uint64_t i = first; i < end; i++)
            all.wide[i] = widen(&all.order, ((const uint16_t *)all.small)[i], 15);
}

static void narrow_task(void *context, unsigned worker, size_t task)
{
    const struct conversion all = *(const struct conversion *)context;
    uint64_t first = task * KEYS_PER_TASK;
    uint64_t end = min_u64(first + KEYS_PER_TASK, all.count);

    (void)worker;
    if (all.key_bytes == 1)
        for (uint64_t i = first; i < end; i++)
            ((uint8_t *)all.small)[i] = (uint8_t)all.wide[i];
    else
        for (uint64_t i = first; i < end; i++)
            ((uint16_t *)all.small)[i] = (uint16_t)all.wide[i];
}

/* Running ------------------------------------------------------------------------------------- */

struct small_sort {
    struct job job; /* with its real count, once that is read */
    struct small_layout layout;
    struct host_memory memory;
};

/* Where the host reads or writes these keys. */
static struct array reachable(struct small_sort *sort, const struct array *keys)
{
    if (!array_is_on_gpu(keys))
        return *keys;
    return host_memory_array(&sort->memory, sort->layout.small_bytes, keys->size_bytes);
}

static void convert(struct small_sort *sort, const struct array *keys, uint64_t count,
                    thread_pool_task_fn *task)
{
    struct thread_pool *pool = sort->memory.resources->pool;
    struct conversion conversion = {
        .small = array_host(keys),
        .wide = host_memory_at(&sort->memory, sort->layout.wide_bytes),
        .count = count,
        .key_bytes = key_traits[sort->job.key_type].size_bytes,
        .order = job_key_order(&sort->job),
    };

    thread_pool_run(pool, thread_pool_size(pool), divide_up(count, KEYS_PER_TASK), task,
                    &conversion);
}

static bool read_count(struct small_sort *sort, struct error *error)
{
    struct array copy =
        host_memory_array(&sort->memory, sort->layout.count_bytes, sizeof(uint32_t));

    if (!sort->job.count_source.buffer)
        return true;
    if (!host_memory_copy(&sort->memory, copy, sort->job.count_source, copy.size_bytes, error))
        return false;
    sort->job = job_with_count(&sort->job, *(const uint32_t *)array_host(&copy));
    return true;
}

static bool read_keys(struct small_sort *sort, struct error *error)
{
    const struct array *keys = &sort->job.keys;
    struct array source = reachable(sort, keys);

    if (array_is_on_gpu(keys) &&
        !host_memory_copy(&sort->memory, source, *keys, keys->size_bytes, error))
        return false;
    convert(sort, &source, sort->job.count, widen_task);
    return true;
}

static bool sort_wide(struct small_sort *sort, struct error *error)
{
    const struct small_layout *layout = &sort->layout;
    struct job wide = wide_job_of(&sort->job, &sort->memory.buffer);

    if (layout->sorter == sort->memory.resources->cpu)
        wide.scratch = host_memory_array(&sort->memory, layout->scratch_bytes,
                                         layout->whole.size_bytes - layout->scratch_bytes);
    return host_memory_sort(&sort->memory, layout->sorter, &wide, error);
}

static bool write_keys(struct small_sort *sort, struct error *error)
{
    const struct job *job = &sort->job;
    struct array target = reachable(sort, &job->keys_out);
    uint64_t count = job->is_top && job->segments.buffer ? sort->memory.outcome.output_count
                                                         : job_output_count(job);

    if (!job->keys_out.buffer)
        return true;
    convert(sort, &target, count, narrow_task);
    if (!array_is_on_gpu(&job->keys_out) ||
        host_memory_copy(&sort->memory, job->keys_out, target,
                         count * key_traits[job->key_type].size_bytes, error))
        return true;
    error_make_failure(error);
    return false;
}

/* It works in the memory of the wide keys. */
static bool sort_by_counting(struct small_sort *sort)
{
    const struct host_resources *resources = sort->memory.resources;
    uint64_t start_ns = now_ns();

    if (resources->backend != resources->cpu ||
        !counting_sort(&sort->job, resources->pool,
                       host_memory_at(&sort->memory, sort->layout.wide_bytes)))
        return false;
    sort->memory.outcome.algorithm = ALGORITHM_CPU;
    sort->memory.outcome.sort_ns = now_ns() - start_ns;
    sort->memory.outcome.was_counted = true;
    return true;
}

bool small_keys_run(const struct host_resources *resources, unsigned lane, const struct job *job,
                    struct outcome *outcome, struct error *error)
{
    struct small_sort sort = {.job = *job};
    void *reserved = has_reserved_host_memory(resources, job) ? array_host(&job->scratch) : NULL;

    if (!choose_layout(resources, job, &sort.layout, error) ||
        !host_memory_init(&sort.memory, resources, lane, &sort.layout.whole, reserved, error))
        return false;

    bool sorted = read_count(&sort, error) &&
                  (sort_by_counting(&sort) || (read_keys(&sort, error) && sort_wide(&sort, error) &&
                                               write_keys(&sort, error)));

    *outcome = sort.memory.outcome;
    host_memory_deinit(&sort.memory);
    return sorted;
}
