#include "daemon/columns/host_memory.h"

#include <unistd.h>

#include "daemon/cpu/parallel_copy.h"
#include "daemon/util.h"

#define ALIGNMENT_BYTES 256

uint64_t host_layout_add(struct host_layout *layout, uint64_t size_bytes)
{
    uint64_t offset_bytes = layout->size_bytes;

    layout->size_bytes += round_up(size_bytes, ALIGNMENT_BYTES);
    return offset_bytes;
}

void host_layout_end_attached(struct host_layout *layout)
{
    layout->size_bytes = round_up(max_u64(layout->size_bytes, 1), (uint64_t)getpagesize());
    layout->attached_bytes = layout->size_bytes;
}

/* The CPU needs no attachment, and leaves in place any that a GPU made for an earlier job. */
static bool attach(struct host_memory *memory, uint64_t size_bytes, struct error *error)
{
    const struct host_resources *resources = memory->resources;
    struct arena_block *block = memory->block;

    if (resources->backend == resources->cpu)
        return true;

    /* Otherwise the driver would fault the pages in, on one thread. */
    if (!block->warm)
        clear_in_parallel(resources->pool, block->memory, size_bytes);
    if (!arena_attach(block, resources->backend, size_bytes, error))
        return false;
    memory->buffer = block->buffer;
    return true;
}

bool host_memory_init(struct host_memory *memory, const struct host_resources *resources,
                      unsigned lane, const struct host_layout *layout, void *reserved,
                      struct error *error)
{
    *memory = (struct host_memory){resources, lane,
                                   .buffer = {BUFFER_SHARED, layout->size_bytes, .host = reserved},
                                   .outcome.plan_cached = true};
    if (reserved)
        return true;

    memory->block = arena_acquire(resources->arena, BLOCK_SCRATCH, layout->size_bytes, error);
    if (!memory->block)
        return false;
    memory->buffer.host = memory->block->memory;
    memory->outcome.plan_cached = memory->block->warm;
    if (attach(memory, layout->attached_bytes, error))
        return true;
    host_memory_deinit(memory);
    return false;
}

void host_memory_deinit(struct host_memory *memory)
{
    if (memory->block)
        arena_release(memory->resources->arena, memory->block);
}

struct array host_memory_array(struct host_memory *memory, uint64_t offset_bytes,
                               uint64_t size_bytes)
{
    return (struct array){&memory->buffer, offset_bytes, size_bytes};
}

bool host_memory_copy(struct host_memory *memory, struct array to, struct array from,
                      uint64_t size_bytes, struct error *error)
{
    struct backend *backend = memory->resources->backend;
    struct job copy = {JOB_COPY, .keys = from, .keys_out = to};
    struct outcome outcome;

    if (size_bytes == 0)
        return true;
    copy.keys.size_bytes = copy.keys_out.size_bytes = size_bytes;
    if (!job_is_in_host_memory(&copy))
        return backend->ops->run(backend, memory->lane, &copy, &outcome, error);
    copy_in_parallel(memory->resources->pool, array_host(&to), array_host(&from), size_bytes);
    return true;
}

bool host_memory_sort(struct host_memory *memory, struct backend *backend, const struct job *job,
                      struct error *error)
{
    struct outcome outcome;

    if (!backend->ops->run(backend, memory->lane, job, &outcome, error))
        return false;

    if (memory->outcome.algorithm == ALGORITHM_AUTO)
        memory->outcome.algorithm = outcome.algorithm;
    memory->outcome.plan_cached &= outcome.plan_cached;
    memory->outcome.sort_ns += outcome.sort_ns;
    memory->outcome.output_count = outcome.output_count;
    return true;
}
