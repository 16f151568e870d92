/* The gpu.h interface over a CPU back end of its own. */
#include "tests/daemon/mock_gpu.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/cpu/cpu.h"
#include "daemon/gpu/gpu.h"
#include "daemon/util.h"
#include "tests/daemon/mock_sharing.h"

enum {
    HOLD_POLL_US = 200,
    DETACH_US = 20000, /* long enough for a request that should wait for it to overtake it */
};

struct mock {
    struct backend backend;
    struct backend *cpu;
    _Atomic uint64_t used_bytes;
    _Atomic bool lost;
};

static struct mock *mock_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct mock, backend);
}

static void mock_free(struct backend *backend)
{
    struct mock *mock = mock_of(backend);

    mock->cpu->ops->free(mock->cpu);
    free(mock);
}

/* A device buffer's attachment. A shared buffer's is the mock itself. */
struct mock_memory {
    struct mock *owner;
    struct buffer inner; /* which the CPU can reach */
    _Alignas(max_align_t) char bytes[];
};

static bool mock_attach(struct backend *backend, struct buffer *buffer, struct error *error)
{
    struct mock *mock = mock_of(backend);

    if (buffer->kind == BUFFER_SHARED) {
        buffer->attachment = mock;
        return true;
    }

    bool fits = mock->used_bytes + buffer->size_bytes <= MOCK_MEMORY_BYTES;
    struct mock_memory *memory = fits ? calloc(1, sizeof *memory + buffer->size_bytes) : NULL;
    if (!memory)
        return error_set(error, ERROR_NO_MEMORY, "too little GPU memory");

    memory->owner = mock;
    memory->inner = *buffer;
    memory->inner.host = memory->bytes;
    buffer->attachment = memory;
    mock->used_bytes += buffer->size_bytes;
    return true;
}

/* Returns the buffer as the CPU can reach it. */
static struct buffer *check_attached(const struct mock *mock, struct buffer *buffer)
{
    struct mock_memory *memory = buffer->attachment;

    if (buffer->kind == BUFFER_SHARED ? buffer->attachment != mock : memory->owner != mock)
        abort();
    return buffer->kind == BUFFER_SHARED ? buffer : &memory->inner;
}

static void mock_detach(struct backend *backend, struct buffer *buffer)
{
    check_attached(mock_of(backend), buffer);
    if (buffer->kind == BUFFER_SHARED)
        return;
    usleep(DETACH_US);
    free(buffer->attachment);
    mock_of(backend)->used_bytes -= buffer->size_bytes;
}

static uint32_t first_key(const struct job *job)
{
    const volatile uint32_t *keys = array_host(&job->keys);

    return keys && job->count ? *keys : 0;
}

static void obey_hold(const struct job *job)
{
    while (first_key(job) == MOCK_HOLD)
        usleep(HOLD_POLL_US);
}

static bool mock_prepare(struct backend *backend, const struct job *largest,
                         uint64_t *scratch_bytes, struct error *error)
{
    (void)backend, (void)error;
    obey_hold(largest);
    *scratch_bytes = largest->keys.size_bytes;
    return true;
}

static bool mock_accepts(struct backend *backend, const struct job *job, struct error *error)
{
    if (job->count > MOCK_MAX_COUNT || mock_of(backend)->used_bytes == MOCK_MEMORY_BYTES)
        return error_set(error, ERROR_NO_MEMORY, "too little GPU memory");
    return true;
}

static bool mock_run(struct backend *backend, unsigned lane, const struct job *job,
                     struct outcome *outcome, struct error *error)
{
    struct mock *mock = mock_of(backend);
    struct job inner = *job;

    for (struct array *array = inner.arrays; array < inner.arrays + JOB_ARRAY_COUNT; array++)
        if (array->buffer && array->buffer->attachment)
            array->buffer = check_attached(mock, array->buffer);
    inner.algorithm = ALGORITHM_CPU;
    inner.scratch = (struct array){0};

    obey_hold(&inner);
    if (first_key(&inner) == MOCK_LOSE_DEVICE)
        mock->lost = true;
    if (mock->lost)
        return error_set(error, ERROR_DEVICE_LOST, "the device is lost");
    if (first_key(&inner) == MOCK_NO_MEMORY)
        return error_set(error, ERROR_NO_MEMORY, "too little GPU memory");
    if (!mock->cpu->ops->run(mock->cpu, lane, &inner, outcome, error))
        return false;
    outcome->algorithm = job->algorithm == ALGORITHM_AUTO ? ALGORITHM_ONESWEEP : job->algorithm;
    return true;
}

static void mock_trim(struct backend *backend)
{
    mock_of(backend)->cpu->ops->trim(mock_of(backend)->cpu);
}

static struct backend_usage mock_usage(struct backend *backend)
{
    struct mock *mock = mock_of(backend);
    struct backend_usage usage = mock->cpu->ops->usage(mock->cpu);

    usage.memory_bytes += mock->used_bytes;
    return usage;
}

static const struct backend_ops mock_ops = {
    .free = mock_free,
    .attach = mock_attach,
    .detach = mock_detach,
    .prepare = mock_prepare,
    .accepts = mock_accepts,
    .run = mock_run,
    .trim = mock_trim,
    .usage = mock_usage,
};

static struct backend *mock_new(unsigned index, struct error *error)
{
    struct mock *mock = calloc(1, sizeof *mock);
    struct cpu_settings settings = cpu_default_settings();

    if (!mock || !(mock->cpu = cpu_backend_new(&settings, error)))
        abort();
    mock->backend = (struct backend){
        .ops = &mock_ops,
        .kind = BACKEND_GPU,
        .device_name = "mock",
        .lane_count = MOCK_LANES,
        .worthwhile_count = MOCK_WORTHWHILE_COUNT,
        .sharing = mock_sharing(index),
    };
    return &mock->backend;
}

bool gpu_backends_new(const struct gpu_options *options, struct backends *backends,
                      struct error *error)
{
    for (; backends->count < max_u64(options->index_count, 1); backends->count++)
        backends->list[backends->count] = mock_new(backends->count, error);
    return true;
}

bool gpu_check_tune(const char *tune, struct error *error)
{
    return error_set(error, ERROR_INVALID, "the mock cannot be tuned with %s", tune);
}

void gpu_list_tunes(FILE *stream)
{
    fputs("  none\n", stream);
}

bool gpu_list_devices(FILE *stream, struct error *error)
{
    (void)error;
    fputs("0: mock\n", stream);
    return true;
}
