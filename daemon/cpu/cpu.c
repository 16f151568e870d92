/*
 * The back-end interface over an arena of memory and a thread pool. A lane has no state of its
 * own: everything that a job works in is leased from the arena, and that lease is its plan.
 */
#include "daemon/cpu/cpu.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/cpu/arena.h"
#include "daemon/cpu/parallel_copy.h"
#include "daemon/cpu/radix_sort.h"
#include "daemon/cpu/segments.h"
#include "daemon/cpu/top_k.h"
#include "daemon/host.h"
#include "daemon/util.h"

/* Small jobs must be able to pass large ones, even on one core. */
#define MIN_LANES 4
#define MAX_LANES 32

struct cpu {
    struct backend backend;
    struct cpu_settings settings;
    struct arena *arena;
    struct thread_pool *pool;
    char name[32];
};

static struct cpu *cpu_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct cpu, backend);
}

static void cpu_free(struct backend *backend)
{
    struct cpu *cpu = cpu_of(backend);

    thread_pool_free(cpu->pool);
    arena_free(cpu->arena);
    free(cpu);
}

static bool cpu_attach(struct backend *backend, struct buffer *buffer, struct error *error)
{
    struct cpu *cpu = cpu_of(backend);

    if (buffer->kind == BUFFER_SHARED)
        return true;

    struct arena_block *block = arena_acquire(cpu->arena, BLOCK_BUFFER, buffer->size_bytes, error);
    if (!block)
        return false;

    /* A warm block holds old bytes, and a new one has no pages yet. */
    clear_in_parallel(cpu->pool, block->memory,
                      block->warm ? buffer->size_bytes : block->size_bytes);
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

static bool check_algorithm(const struct job *job, struct error *error)
{
    if (job->algorithm == ALGORITHM_AUTO || job->algorithm == ALGORITHM_CPU)
        return true;
    return error_set(error, ERROR_UNSUPPORTED,
                     "the %s algorithm needs a GPU, and this daemon sorts on the CPU",
                     algorithm_names[job->algorithm]);
}

static bool cpu_prepare(struct backend *backend, const struct job *largest, uint64_t *scratch_bytes,
                        struct error *error)
{
    if (!check_algorithm(largest, error))
        return false;
    *scratch_bytes = workspace_max_scratch_bytes(&cpu_of(backend)->settings, largest);
    return true;
}

static bool check_own_scratch(const struct cpu *cpu, const struct job *job, struct error *error)
{
    uint64_t size_bytes = workspace_max_scratch_bytes(&cpu->settings, job);

    if (size_bytes <= job->scratch.size_bytes)
        return true;
    return error_set(error, ERROR_INVALID,
                     "the job needs %" PRIu64 " bytes of scratch, and its reservation has %" PRIu64,
                     size_bytes, job->scratch.size_bytes);
}

static bool cpu_accepts(struct backend *backend, const struct job *job, struct error *error)
{
    struct cpu *cpu = cpu_of(backend);

    if (!job_is_in_host_memory(job))
        return error_set(error, ERROR_UNSUPPORTED,
                         "the CPU cannot reach a buffer in GPU memory; use a shared buffer");
    if (job->kind == JOB_COPY)
        return true;
    if (!check_algorithm(job, error))
        return false;
    if (job->scratch.buffer)
        return check_own_scratch(cpu, job, error);
    return arena_admits(cpu->arena, workspace_scratch_bytes(&cpu->settings, job), error);
}

static bool sort_in(struct cpu *cpu, const struct job *job, void *scratch, bool is_warm,
                    struct outcome *outcome, struct error *error)
{
    uint64_t start_ns = now_ns();
    struct workspace work = workspace_init(&cpu->settings, job, scratch);
    uint64_t output_count = 0;
    bool sorted = true;

    if (job->segments.buffer)
        sorted = segments_sort(&work, cpu->pool, &output_count, error);
    else if (work.output_count > 0 && work.list_count > 0)
        top_k_sort(&work, cpu->pool);
    else if (work.output_count > 0)
        radix_sort(&work, cpu->pool);
    *outcome = (struct outcome){.algorithm = ALGORITHM_CPU,
                                .plan_cached = is_warm,
                                .sort_ns = now_ns() - start_ns,
                                .output_count = output_count};
    return sorted;
}

static bool sort_in_arena(struct cpu *cpu, const struct job *job, struct outcome *outcome,
                          struct error *error)
{
    struct arena_block *scratch = arena_acquire(
        cpu->arena, BLOCK_SCRATCH, workspace_scratch_bytes(&cpu->settings, job), error);
    if (!scratch)
        return false;

    /*
     * Every page is touched now, so that no later job in this block takes a fault. Segments have
     * room for the case that one holds every key, and mostly use little of it.
     */
    if (!scratch->warm && !job->segments.buffer)
        clear_in_parallel(cpu->pool, scratch->memory, scratch->size_bytes);

    bool sorted = sort_in(cpu, job, scratch->memory, scratch->warm, outcome, error);
    arena_release(cpu->arena, scratch);
    return sorted;
}

static bool cpu_run(struct backend *backend, unsigned lane, const struct job *job,
                    struct outcome *outcome, struct error *error)
{
    struct cpu *cpu = cpu_of(backend);
    const volatile uint32_t *count = array_host(&job->count_source);
    struct job counted;

    (void)lane;
    if (job->kind == JOB_COPY) {
        copy_in_parallel(cpu->pool, array_host(&job->keys_out), array_host(&job->keys),
                         job->keys.size_bytes);
        *outcome = (struct outcome){0};
        return true;
    }
    if (count) {
        counted = job_with_count(job, *count);
        job = &counted;
    }
    if (job->scratch.buffer)
        return sort_in(cpu, job, array_host(&job->scratch), true, outcome, error);
    return sort_in_arena(cpu, job, outcome, error);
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
    .footprint = arena_size_class,
    .prepare = cpu_prepare,
    .accepts = cpu_accepts,
    .run = cpu_run,
    .trim = cpu_trim,
    .usage = cpu_usage,
};

struct cpu_settings cpu_default_settings(void)
{
    /* Two thirds: scratch is twice a job's size, and the client's copy needs the other third. */
    return (struct cpu_settings){
        .memory_limit_bytes = host_limits().memory_bytes / 3 * 2,
        .thread_count = host_core_count(),
        .cache_bytes = MIB,
    };
}

static bool start_threads(struct cpu *cpu, unsigned thread_count, struct error *error)
{
    cpu->pool = thread_pool_new(thread_count - 1, "cpu-helper");
    if (!cpu->pool)
        return error_set(error, ERROR_NO_MEMORY, "out of memory");
    if (thread_pool_size(cpu->pool) < thread_count)
        return error_set(error, ERROR_FAILED, "cannot start a thread: %s", strerror(errno));
    return true;
}

struct backend *cpu_backend_new(const struct cpu_settings *settings, struct error *error)
{
    struct cpu *cpu = error_calloc(sizeof *cpu, error);
    if (!cpu)
        return NULL;

    unsigned threads = settings->thread_count;
    snprintf(cpu->name, sizeof cpu->name, "CPU (%u thread%s)", threads, threads == 1 ? "" : "s");
    cpu->settings = *settings;
    cpu->backend = (struct backend){
        .ops = &cpu_ops,
        .kind = BACKEND_CPU,
        .device_name = cpu->name,
        .uses_host_memory = true,
        .lane_count = (unsigned)min_u64(max_u64(threads, MIN_LANES), MAX_LANES),
    };

    cpu->arena = arena_new(settings->memory_limit_bytes, error);
    if (!cpu->arena || !start_threads(cpu, threads, error)) {
        cpu_free(&cpu->backend);
        return NULL;
    }
    return &cpu->backend;
}

const struct cpu_settings *cpu_settings_of(struct backend *backend)
{
    return &cpu_of(backend)->settings;
}

struct arena *cpu_arena(struct backend *backend)
{
    return cpu_of(backend)->arena;
}

struct thread_pool *cpu_thread_pool(struct backend *backend)
{
    return cpu_of(backend)->pool;
}
