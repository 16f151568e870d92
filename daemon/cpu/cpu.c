/*
 * The back-end interface over an arena of memory and a team of threads. A lane has no state of its
 * own: everything that a job works in is leased from the arena, and that lease is its plan.
 */
#include "daemon/cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "daemon/cpu/arena.h"
#include "daemon/cpu/sort.h"
#include "daemon/cpu/stream.h"
#include "daemon/host.h"
#include "daemon/util.h"

/* Small jobs must be able to pass large ones, even on one core. */
#define LEAST_LANES 4
#define MOST_LANES 32

/* What one thread copies or clears at a time. */
#define SLICE_BYTES (2 * MIB)

/* Copies from this size up would only flush the shared cache. */
#define FAR_COPY_BYTES MIB

struct cpu {
    struct backend backend;
    struct cpu_settings settings;
    struct arena *arena;
    struct team *team;
    char name[32];
};

struct transfer {
    char *to;
    const char *from; /* NULL to clear */
    uint64_t size_bytes;
};

static struct cpu *cpu_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct cpu, backend);
}

static void transfer_slice(void *context, unsigned seat, size_t index)
{
    const struct transfer *transfer = context;
    uint64_t offset = index * SLICE_BYTES;
    size_t size_bytes = min_u64(SLICE_BYTES, transfer->size_bytes - offset);

    (void)seat;
    if (!transfer->from) {
        memset(transfer->to + offset, 0, size_bytes);
    } else if (transfer->size_bytes < FAR_COPY_BYTES) {
        memcpy(transfer->to + offset, transfer->from + offset, size_bytes);
    } else {
        stream_copy(transfer->to + offset, transfer->from + offset, size_bytes);
        stream_fence();
    }
}

static void cpu_transfer(struct cpu *cpu, struct transfer transfer)
{
    team_run(cpu->team, cpu->settings.thread_count, divide_up(transfer.size_bytes, SLICE_BYTES),
             transfer_slice, &transfer);
}

static void cpu_free(struct backend *backend)
{
    struct cpu *cpu = cpu_of(backend);

    team_free(cpu->team);
    arena_free(cpu->arena);
    free(cpu);
}

static bool cpu_attach(struct backend *backend, struct buffer *buffer, struct error *error)
{
    struct cpu *cpu = cpu_of(backend);

    if (buffer->kind == BUFFER_SHARED)
        return true;

    struct block *block = arena_acquire(cpu->arena, BLOCK_BUFFER, buffer->size_bytes, error);
    if (!block)
        return false;

    /* A warm block holds old bytes, and a new one has no pages yet. */
    cpu_transfer(cpu, (struct transfer){block->memory, NULL,
                                        block->warm ? buffer->size_bytes : block->size_bytes});
    buffer->host = block->memory;
    buffer->attachment = block;
    return true;
}

static void cpu_detach(struct backend *backend, struct buffer *buffer)
{
    if (buffer->kind == BUFFER_SHARED)
        return;
    arena_release(cpu_of(backend)->arena, buffer->attachment);
    buffer->host = NULL;
    buffer->attachment = NULL;
}

static bool cpu_accepts(struct backend *backend, const struct job *job, struct error *error)
{
    struct cpu *cpu = cpu_of(backend);
    const struct array *arrays[] = {&job->keys, &job->keys_out, &job->values, &job->values_out};

    for (size_t i = 0; i < ARRAY_LENGTH(arrays); i++)
        if (arrays[i]->buffer && !arrays[i]->buffer->host)
            return error_set(error, ERROR_UNSUPPORTED,
                             "the CPU cannot reach a buffer in GPU memory; use a shared buffer");
    if (job->kind == JOB_COPY)
        return true;
    if (job->algorithm != ALGORITHM_AUTO && job->algorithm != ALGORITHM_CPU)
        return error_set(error, ERROR_UNSUPPORTED,
                         "the %s algorithm needs a GPU, and this daemon sorts on the CPU",
                         algorithm_names[job->algorithm]);
    return arena_admits(cpu->arena, work_scratch_bytes(&cpu->settings, job), error);
}

static bool cpu_run(struct backend *backend, unsigned lane, const struct job *job,
                    struct outcome *outcome, struct error *error)
{
    struct cpu *cpu = cpu_of(backend);

    (void)lane;
    if (job->kind == JOB_COPY) {
        cpu_transfer(cpu, (struct transfer){array_host(&job->keys_out), array_host(&job->keys),
                                            job->keys.size_bytes});
        *outcome = (struct outcome){0};
        return true;
    }

    struct block *scratch =
        arena_acquire(cpu->arena, BLOCK_SCRATCH, work_scratch_bytes(&cpu->settings, job), error);
    if (!scratch)
        return false;

    /* Every page is touched now, so that no later job in this block takes a fault. */
    if (!scratch->warm)
        cpu_transfer(cpu, (struct transfer){scratch->memory, NULL, scratch->size_bytes});

    uint64_t start_ns = now_ns();
    struct work work = work_in(&cpu->settings, job, scratch->memory);
    if (job->count > 0)
        work_sort(&work, cpu->team);
    *outcome = (struct outcome){ALGORITHM_CPU, scratch->warm, now_ns() - start_ns};
    arena_release(cpu->arena, scratch);
    return true;
}

static void cpu_trim(struct backend *backend)
{
    arena_trim(cpu_of(backend)->arena);
}

static struct backend_usage cpu_usage(struct backend *backend)
{
    return arena_usage(cpu_of(backend)->arena);
}

static const struct backend_ops cpu_ops = {
    .free = cpu_free,
    .attach = cpu_attach,
    .detach = cpu_detach,
    .accepts = cpu_accepts,
    .run = cpu_run,
    .trim = cpu_trim,
    .usage = cpu_usage,
};

struct cpu_settings cpu_default_settings(void)
{
    /* Scratch is twice a job's size, so the last third is for the client's own copy. */
    return (struct cpu_settings){
        .memory_limit_bytes = host_limits().memory_bytes / 3 * 2,
        .thread_count = uv_available_parallelism(),
        .cache_bytes = MIB,
    };
}

struct backend *cpu_backend_new(struct error *error)
{
    struct cpu_settings settings = cpu_default_settings();

    return cpu_backend_new_with(&settings, error);
}

struct backend *cpu_backend_new_with(const struct cpu_settings *settings, struct error *error)
{
    struct cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu) {
        error_format(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }

    unsigned threads = settings->thread_count;
    snprintf(cpu->name, sizeof cpu->name, "CPU (%u thread%s)", threads, threads == 1 ? "" : "s");
    cpu->settings = *settings;
    cpu->backend = (struct backend){
        .ops = &cpu_ops,
        .kind = BACKEND_CPU,
        .device_name = cpu->name,
        .lane_count = (unsigned)min_u64(max_u64(threads, LEAST_LANES), MOST_LANES),
    };

    cpu->arena = arena_new(settings->memory_limit_bytes, error);
    if (cpu->arena)
        cpu->team = team_new(threads - 1, error);
    if (!cpu->team) {
        cpu_free(&cpu->backend);
        return NULL;
    }
    return &cpu->backend;
}
