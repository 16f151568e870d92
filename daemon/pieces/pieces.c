#include "daemon/pieces/pieces.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "daemon/cpu/cpu.h"
#include "daemon/pieces/merge_runs.h"
#include "daemon/pieces/sort_runs.h"
#include "daemon/util.h"
#include "daemon/wrapper.h"

struct pieces {
    struct wrapper wrapper;
    struct piece_resources resources;
    atomic_bool has_borrowed; /* host memory, since the last trim */
};

static struct pieces *pieces_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct pieces, wrapper.backend);
}

/*
 * A reserved job must allocate nothing, so it is never split. Nor is one that daemon/columns
 * encodes: that holds host memory too, and a job that waited for a second lease could deadlock.
 */
static bool may_split(const struct job *job, const struct error *error)
{
    return error->code == ERROR_NO_MEMORY && job->kind == JOB_SORT && !job->scratch.buffer &&
           !job->column_count && !key_is_small(job->key_type);
}

static bool pieces_accepts(struct backend *backend, const struct job *job, struct error *error)
{
    const struct piece_resources *resources = &pieces_of(backend)->resources;
    struct piece_layout layout;

    return resources->backend->ops->accepts(resources->backend, job, error) ||
           (may_split(job, error) && layout_choose(resources, job, UINT64_MAX, &layout, error));
}

static bool pieces_splits(struct backend *backend, const struct job *job)
{
    struct backend *inner = pieces_of(backend)->resources.backend;
    struct error error;

    return !inner->ops->accepts(inner, job, &error) && may_split(job, &error);
}

/* Other programs can fill the GPU below our limit, so pieces that prove too large are halved. */
static bool sort_in_pieces(const struct piece_resources *resources, unsigned lane,
                           const struct job *job, struct outcome *outcome, struct error *error)
{
    struct piece_layout layout;

    for (uint64_t max = UINT64_MAX; layout_choose(resources, job, max, &layout, error);
         max = layout.piece_count / 2) {
        struct oversize_job oversize;

        if (!oversize_init(&oversize, resources, lane, job, &layout, error))
            return false;

        bool sorted = sort_runs(&oversize, error) && merge_runs(&oversize, error);
        *outcome = oversize.outcome;
        oversize_deinit(&oversize);
        if (sorted || error->code != ERROR_NO_MEMORY || layout.is_smallest)
            return sorted;
    }
    return false;
}

static bool read_count(const struct piece_resources *resources, unsigned lane,
                       const struct job *job, uint32_t *count, struct error *error)
{
    struct oversize_job oversize;

    if (!oversize_init(&oversize, resources, lane, job,
                       &(struct piece_layout){.size_bytes = sizeof *count}, error))
        return false;

    struct array copy = oversize_array(&oversize, 0, sizeof *count);
    bool copied = oversize_copy(&oversize, &copy, &job->count_source, error);

    *count = *(const uint32_t *)array_host(&copy);
    oversize_deinit(&oversize);
    return copied;
}

static bool pieces_run(struct backend *backend, unsigned lane, const struct job *job,
                       struct outcome *outcome, struct error *error)
{
    const struct piece_resources *resources = &pieces_of(backend)->resources;
    uint32_t count;

    if (resources->backend->ops->run(resources->backend, lane, job, outcome, error))
        return true;
    if (!may_split(job, error))
        return false;
    pieces_of(backend)->has_borrowed = true;
    if (!job->count_source.buffer)
        return sort_in_pieces(resources, lane, job, outcome, error);
    if (!read_count(resources, lane, job, &count, error))
        return false;

    struct job counted = job_with_count(job, count);
    return resources->backend->ops->run(resources->backend, lane, &counted, outcome, error) ||
           (may_split(job, error) && sort_in_pieces(resources, lane, &counted, outcome, error));
}

/* The CPU back end may run no jobs of its own, and is then never trimmed itself. */
static void pieces_trim(struct backend *backend)
{
    struct pieces *pieces = pieces_of(backend);

    pieces->wrapper.inner->ops->trim(pieces->wrapper.inner);
    if (atomic_exchange(&pieces->has_borrowed, false))
        arena_trim(pieces->resources.arena);
}

static void pieces_free(struct backend *backend)
{
    struct pieces *pieces = pieces_of(backend);

    arena_trim(pieces->resources.arena); /* which detaches its blocks */
    pieces->wrapper.inner->ops->free(pieces->wrapper.inner);
    free(pieces);
}

struct backend *pieces_backend_new(struct backend *inner, struct backend *cpu, struct error *error)
{
    struct pieces *pieces = error_calloc(sizeof *pieces, error);
    if (!pieces)
        return NULL;

    pieces->resources = (struct piece_resources){inner, cpu_arena(cpu), cpu_thread_pool(cpu)};
    wrapper_init(&pieces->wrapper, inner);
    pieces->wrapper.ops.accepts = pieces_accepts;
    pieces->wrapper.ops.splits = pieces_splits;
    pieces->wrapper.ops.run = pieces_run;
    pieces->wrapper.ops.trim = pieces_trim;
    pieces->wrapper.ops.free = pieces_free;
    return &pieces->wrapper.backend;
}
