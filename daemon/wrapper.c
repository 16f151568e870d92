#include "daemon/wrapper.h"

#include "daemon/util.h"

static struct backend *inner_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct wrapper, backend)->inner;
}

static bool wrapper_attach(struct backend *backend, struct buffer *buffer, struct error *error)
{
    return inner_of(backend)->ops->attach(inner_of(backend), buffer, error);
}

static void wrapper_detach(struct backend *backend, struct buffer *buffer)
{
    inner_of(backend)->ops->detach(inner_of(backend), buffer);
}

static bool wrapper_prepare(struct backend *backend, const struct job *largest,
                            uint64_t *scratch_bytes, struct error *error)
{
    return inner_of(backend)->ops->prepare(inner_of(backend), largest, scratch_bytes, error);
}

static bool wrapper_batches(struct backend *backend, const struct job *job)
{
    struct backend *inner = inner_of(backend);

    return inner->ops->batches && inner->ops->batches(inner, job);
}

static bool wrapper_run_batch(struct backend *backend, unsigned lane, const struct job *const *jobs,
                              size_t count, struct outcome *outcomes, struct error *error)
{
    return inner_of(backend)->ops->run_batch(inner_of(backend), lane, jobs, count, outcomes, error);
}

static struct backend_usage wrapper_usage(struct backend *backend)
{
    return inner_of(backend)->ops->usage(inner_of(backend));
}

void wrapper_init(struct wrapper *wrapper, struct backend *inner)
{
    wrapper->inner = inner;
    wrapper->ops = (struct backend_ops){
        .attach = wrapper_attach,
        .detach = wrapper_detach,
        .footprint = inner->ops->footprint,
        .prepare = wrapper_prepare,
        .batches = wrapper_batches,
        .run_batch = wrapper_run_batch,
        .usage = wrapper_usage,
    };
    wrapper->backend = *inner;
    wrapper->backend.ops = &wrapper->ops;
}
