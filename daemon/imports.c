#include "daemon/imports.h"

#include <pthread.h>
#include <stdlib.h>

#include "daemon/util.h"
#include "daemon/wrapper.h"

struct import {
    struct buffer buffer;
    struct backend *_Atomic attached_to; /* set last; the buffer does not change after that */
};

struct imports {
    pthread_mutex_t lock; /* held while attaching */
    struct import by_device[MAX_DEVICES];
};

struct importer {
    struct wrapper wrapper;
    unsigned index;
};

struct imports *imports_new(struct error *error)
{
    struct imports *imports = error_calloc(sizeof *imports, error);

    if (imports)
        pthread_mutex_init(&imports->lock, NULL);
    return imports;
}

void imports_free(struct imports *imports)
{
    for (unsigned i = 0; imports && i < MAX_DEVICES; i++) {
        struct backend *gpu = imports->by_device[i].attached_to;

        if (gpu)
            gpu->ops->detach(gpu, &imports->by_device[i].buffer);
    }
    free(imports);
}

static struct importer *importer_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct importer, wrapper.backend);
}

/* NULL for an absent array, and for one whose buffer needs no import. */
static struct import *import_of(const struct importer *importer, const struct array *array)
{
    struct imports *imports = array->buffer ? array->buffer->imports : NULL;

    return imports ? &imports->by_device[importer->index] : NULL;
}

static bool import_array(const struct importer *importer, const struct array *array,
                         struct error *error)
{
    struct import *import = import_of(importer, array);
    struct backend *gpu = importer->wrapper.inner;
    const struct buffer *shared = array->buffer;

    if (!import || import->attached_to)
        return true;

    pthread_mutex_lock(&shared->imports->lock);
    if (!import->attached_to) {
        import->buffer = (struct buffer){BUFFER_SHARED, shared->size_bytes, shared->host,
                                         shared->inode, .backend = importer->index};
        if (gpu->ops->attach(gpu, &import->buffer, error))
            import->attached_to = gpu;
    }
    pthread_mutex_unlock(&shared->imports->lock);
    return import->attached_to != NULL;
}

/* Makes `local` the same job on this GPU's imports. False if one of them is not attached yet. */
static bool translate(const struct importer *importer, const struct job *job, struct job *local)
{
    *local = *job;
    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++) {
        struct import *import = import_of(importer, &job->arrays[role]);

        if (import && !import->attached_to)
            return false;
        if (import)
            local->arrays[role].buffer = &import->buffer;
    }
    return true;
}

/* A GPU never sees columns, so the job's own arrays are all that there is. */
static bool import_job(const struct importer *importer, const struct job *job, struct job *local,
                       struct error *error)
{
    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++)
        if (!import_array(importer, &job->arrays[role], error))
            return false;
    return translate(importer, job, local);
}

static bool importer_prepare(struct backend *backend, const struct job *largest,
                             uint64_t *scratch_bytes, struct error *error)
{
    struct backend *gpu = importer_of(backend)->wrapper.inner;
    struct job local;

    return import_job(importer_of(backend), largest, &local, error) &&
           gpu->ops->prepare(gpu, &local, scratch_bytes, error);
}

/* This must be quick, so until the imports are made, the first GPU's attachments stand for them. */
static bool importer_accepts(struct backend *backend, const struct job *job, struct error *error)
{
    struct backend *gpu = importer_of(backend)->wrapper.inner;
    struct job local;

    return gpu->ops->accepts(gpu, translate(importer_of(backend), job, &local) ? &local : job,
                             error);
}

static bool importer_takes_small_keys(struct backend *backend, const struct job *job)
{
    struct backend *gpu = importer_of(backend)->wrapper.inner;

    return gpu->ops->takes_small_keys && gpu->ops->takes_small_keys(gpu, job);
}

static bool importer_run(struct backend *backend, unsigned lane, const struct job *job,
                         struct outcome *outcome, struct error *error)
{
    struct backend *gpu = importer_of(backend)->wrapper.inner;
    struct job local;

    return import_job(importer_of(backend), job, &local, error) &&
           gpu->ops->run(gpu, lane, &local, outcome, error);
}

/* A job that needs an import runs alone, so that it holds up no other. */
static bool importer_batches(struct backend *backend, const struct job *job)
{
    struct backend *gpu = importer_of(backend)->wrapper.inner;
    struct job local;

    return gpu->ops->batches && translate(importer_of(backend), job, &local) &&
           gpu->ops->batches(gpu, &local);
}

static bool importer_run_batch(struct backend *backend, unsigned lane,
                               const struct job *const *jobs, size_t count,
                               struct outcome *outcomes, struct error *error)
{
    struct backend *gpu = importer_of(backend)->wrapper.inner;
    struct {
        struct job jobs[MAX_BATCH];
        const struct job *pointers[MAX_BATCH];
    } local;

    for (size_t i = 0; i < count; i++) {
        if (!import_job(importer_of(backend), jobs[i], &local.jobs[i], error))
            return false;
        local.pointers[i] = &local.jobs[i];
    }
    return gpu->ops->run_batch(gpu, lane, local.pointers, count, outcomes, error);
}

static void importer_trim(struct backend *backend)
{
    struct backend *gpu = importer_of(backend)->wrapper.inner;

    gpu->ops->trim(gpu);
}

static void importer_free(struct backend *backend)
{
    struct importer *importer = importer_of(backend);

    importer->wrapper.inner->ops->free(importer->wrapper.inner);
    free(importer);
}

struct backend *importing_backend_new(struct backend *gpu, unsigned index, struct error *error)
{
    struct importer *importer = error_calloc(sizeof *importer, error);
    if (!importer)
        return NULL;

    importer->index = index;
    wrapper_init(&importer->wrapper, gpu);
    importer->wrapper.ops.prepare = importer_prepare;
    importer->wrapper.ops.accepts = importer_accepts;
    importer->wrapper.ops.takes_small_keys = importer_takes_small_keys;
    importer->wrapper.ops.run = importer_run;
    importer->wrapper.ops.batches = importer_batches;
    importer->wrapper.ops.run_batch = importer_run_batch;
    importer->wrapper.ops.trim = importer_trim;
    importer->wrapper.ops.free = importer_free;
    return &importer->wrapper.backend;
}
