#include "daemon/columns/columns.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "daemon/columns/small_keys.h"
#include "daemon/columns/table_job.h"
#include "daemon/cpu/cpu.h"
#include "daemon/util.h"
#include "daemon/wrapper.h"

struct columns {
    struct wrapper wrapper;
    struct host_resources resources;
    atomic_bool has_borrowed; /* host memory, since the last trim */
};

static struct columns *columns_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct columns, wrapper.backend);
}

static bool needs_widening(struct backend *inner, const struct job *job)
{
    return job->kind == JOB_SORT && key_is_small(job->key_type) &&
           !(inner->ops->takes_small_keys && inner->ops->takes_small_keys(inner, job));
}

static bool columns_prepare(struct backend *backend, const struct job *largest,
                            uint64_t *scratch_bytes, struct error *error)
{
    const struct host_resources *resources = &columns_of(backend)->resources;
    struct backend *inner = resources->backend;

    if (needs_widening(inner, largest))
        return small_keys_prepare(resources, largest, scratch_bytes, error);
    return inner->ops->prepare(inner, largest, scratch_bytes, error);
}

static bool columns_accepts(struct backend *backend, const struct job *job, struct error *error)
{
    const struct host_resources *resources = &columns_of(backend)->resources;
    struct backend *inner = resources->backend;

    if (job->column_count)
        return table_job_accepts(resources, job, error);
    if (needs_widening(inner, job))
        return small_keys_accepts(resources, job, error);
    return inner->ops->accepts(inner, job, error);
}

static bool columns_run(struct backend *backend, unsigned lane, const struct job *job,
                        struct outcome *outcome, struct error *error)
{
    struct columns *columns = columns_of(backend);
    struct backend *inner = columns->wrapper.inner;

    if (!job->column_count && !needs_widening(inner, job))
        return inner->ops->run(inner, lane, job, outcome, error);

    columns->has_borrowed = true;
    return (job->column_count ? table_job_run : small_keys_run)(&columns->resources, lane, job,
                                                                outcome, error);
}

static bool columns_batches(struct backend *backend, const struct job *job)
{
    struct backend *inner = columns_of(backend)->wrapper.inner;

    return inner->ops->batches && !job->column_count && !needs_widening(inner, job) &&
           inner->ops->batches(inner, job);
}

/* The CPU back end may run no jobs of its own, and is then never trimmed itself. */
static void columns_trim(struct backend *backend)
{
    struct columns *columns = columns_of(backend);

    columns->wrapper.inner->ops->trim(columns->wrapper.inner);
    if (atomic_exchange(&columns->has_borrowed, false))
        arena_trim(columns->resources.arena);
}

static void columns_free(struct backend *backend)
{
    struct columns *columns = columns_of(backend);

    arena_trim(columns->resources.arena); /* which detaches its blocks */
    columns->wrapper.inner->ops->free(columns->wrapper.inner);
    free(columns);
}

struct backend *columns_backend_new(struct backend *inner, struct backend *cpu, struct error *error)
{
    struct columns *columns = error_calloc(sizeof *columns, error);
    if (!columns)
        return NULL;

    columns->resources = (struct host_resources){inner, cpu, cpu_settings_of(cpu), cpu_arena(cpu),
                                                 cpu_thread_pool(cpu)};
    wrapper_init(&columns->wrapper, inner);
    columns->wrapper.ops.prepare = columns_prepare;
    columns->wrapper.ops.accepts = columns_accepts;
    columns->wrapper.ops.run = columns_run;
    columns->wrapper.ops.batches = columns_batches;
    columns->wrapper.ops.trim = columns_trim;
    columns->wrapper.ops.free = columns_free;
    return &columns->wrapper.backend;
}
