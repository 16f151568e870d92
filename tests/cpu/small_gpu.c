#include "tests/cpu/small_gpu.h"

#include <stdlib.h>

#include "daemon/columns/columns.h"
#include "daemon/pieces/pieces.h"
#include "tests/cpu/fixture.h"

static struct small_gpu *small_gpu_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct small_gpu, backend);
}

static void free_backend(struct backend *backend)
{
    struct small_gpu *gpu = small_gpu_of(backend);

    gpu->cpu->ops->free(gpu->cpu);
    free(gpu);
}

static bool attach(struct backend *backend, struct buffer *buffer, struct error *error)
{
    (void)buffer, (void)error;
    small_gpu_of(backend)->attached_count++;
    small_gpu_of(backend)->attach_count++;
    return true;
}

static void detach(struct backend *backend, struct buffer *buffer)
{
    (void)buffer;
    small_gpu_of(backend)->attached_count--;
}

static bool fits(const struct job *job, uint64_t max_count, struct error *error)
{
    return max_u64(job->count + 1, job->segments.size_bytes / sizeof(uint64_t)) <= max_count + 1 ||
           error_set(error, ERROR_NO_MEMORY, "too little room");
}

static bool accepts(struct backend *backend, const struct job *job, struct error *error)
{
    return fits(job, small_gpu_of(backend)->max_count, error);
}

static bool run(struct backend *backend, unsigned lane, const struct job *job,
                struct outcome *outcome, struct error *error)
{
    struct small_gpu *gpu = small_gpu_of(backend);

    if (!accepts(backend, job, error) || !fits(job, gpu->max_real_count, error))
        return false;
    if (gpu->sort_count++ >= gpu->first_failure && gpu->failure)
        return error_set(error, gpu->failure, "as the test asked");

    if (gpu->on_sort)
        gpu->on_sort(gpu->context);
    gpu->sorted_keys += job->count;
    gpu->largest_count = max_u64(gpu->largest_count, job->count);
    return gpu->cpu->ops->run(gpu->cpu, lane, job, outcome, error);
}

static void trim(struct backend *backend)
{
    (void)backend;
}

struct small_gpu *small_gpu_new(uint64_t max_count, uint64_t host_bytes)
{
    static const struct backend_ops ops = {
        .free = free_backend,
        .attach = attach,
        .detach = detach,
        .accepts = accepts,
        .run = run,
        .trim = trim,
    };
    struct small_gpu *gpu = malloc(sizeof *gpu);
    struct error error;

    ck_assert_ptr_nonnull(gpu);
    *gpu = (struct small_gpu){
        .backend = {&ops, BACKEND_GPU, .lane_count = 1},
        .cpu = backend_with(1, MIB, false),
        .host = cpu_backend_new(&(struct cpu_settings){host_bytes, 3, MIB, false}, &error),
        .max_count = max_count,
        .max_real_count = max_count,
    };
    ck_assert_ptr_nonnull(gpu->host);

    struct backend *columns = columns_backend_new(&gpu->backend, gpu->host, &error);
    ck_assert_ptr_nonnull(columns);
    gpu->pieces = pieces_backend_new(columns, gpu->host, &error);
    ck_assert_ptr_nonnull(gpu->pieces);
    return gpu;
}

void small_gpu_free(struct small_gpu *gpu)
{
    struct backend *host = gpu->host;

    gpu->pieces->ops->trim(gpu->pieces);
    ck_assert_int_eq(gpu->attached_count, 0);
    ck_assert_uint_eq(host->ops->usage(host).memory_bytes, 0);
    gpu->pieces->ops->free(gpu->pieces);
    host->ops->free(host);
}
