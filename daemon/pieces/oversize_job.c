#include "daemon/pieces/oversize_job.h"

#include "daemon/cpu/parallel_copy.h"
#include "daemon/cpu/segment_offsets.h"
#include "daemon/util.h"

bool oversize_init(struct oversize_job *oversize, const struct piece_resources *resources,
                   unsigned lane, const struct job *job, const struct piece_layout *layout,
                   struct error *error)
{
    struct arena_block *block =
        arena_acquire(resources->arena, BLOCK_SCRATCH, layout->size_bytes, error);
    if (!block)
        return false;

    /* Otherwise the driver would fault the pages in, on one thread. */
    if (!block->warm)
        clear_in_parallel(resources->pool, block->memory, layout->size_bytes);
    if (!arena_attach(block, resources->backend, layout->size_bytes, error)) {
        arena_release(resources->arena, block);
        return false;
    }

    *oversize = (struct oversize_job){
        .resources = resources,
        .lane = lane,
        .job = job,
        .layout = *layout,
        .block = block,
        .buffer = block->buffer,
        .outcome.plan_cached = true,
    };
    return true;
}

void oversize_deinit(struct oversize_job *oversize)
{
    arena_release(oversize->resources->arena, oversize->block);
}

/* Some elements of an array. Those of an absent one are absent. */
static struct array array_slice(const struct array *array, uint32_t element_bytes, uint64_t first,
                                uint64_t count)
{
    if (!array->buffer || element_bytes == 0)
        return (struct array){0};
    return (struct array){array->buffer, array->offset_bytes + first * element_bytes,
                          count * element_bytes};
}

struct array oversize_array(struct oversize_job *oversize, uint64_t offset_bytes,
                            uint64_t size_bytes)
{
    return (struct array){&oversize->buffer, offset_bytes, size_bytes};
}

void oversize_slice_job(const struct oversize_job *oversize, enum piece_side side, uint64_t first,
                        struct job *piece)
{
    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++)
        if (array_traits[role].content != CONTENT_OTHER &&
            array_traits[role].is_output == (side == PIECE_OUTPUTS))
            piece->arrays[role] =
                array_slice(&oversize->job->arrays[role], job_element_bytes(piece, role), first,
                            job_array_length(piece, role));
}

void oversize_slice_own(struct oversize_job *oversize, enum piece_side side,
                        struct pair_offsets pair, uint64_t first, struct job *piece)
{
    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++) {
        enum array_content content = array_traits[role].content;
        struct array start = oversize_array(
            oversize, content == CONTENT_KEYS ? pair.keys_bytes : pair.values_bytes, 0);

        if (content != CONTENT_OTHER && array_traits[role].is_output == (side == PIECE_OUTPUTS))
            piece->arrays[role] = array_slice(&start, job_element_bytes(piece, role), first,
                                              job_array_length(piece, role));
    }
}

uint64_t *oversize_offsets(const struct oversize_job *oversize)
{
    return (uint64_t *)((char *)oversize->buffer.host + oversize->layout.offsets_bytes);
}

static uint64_t offset_count(const struct oversize_job *oversize)
{
    return oversize->job->segments.size_bytes / sizeof(uint64_t);
}

uint64_t oversize_offsets_below(const struct oversize_job *oversize, uint64_t position)
{
    return segments_below(oversize_offsets(oversize), offset_count(oversize), position);
}

struct key_range oversize_range_at(const struct oversize_job *oversize, uint64_t first)
{
    if (!oversize->job->segments.buffer)
        return (struct key_range){0, oversize->job->count, true};

    const uint64_t *offsets = oversize_offsets(oversize);
    uint64_t end = min_u64(first + oversize->layout.piece_count, oversize->job->count);
    uint64_t next = oversize_offsets_below(oversize, end + 1);

    /* A full piece may end outside all segments, or else must end where one starts. */
    if (next == 0 || next == offset_count(oversize))
        return (struct key_range){first, end - first, false};
    if (offsets[next - 1] > first)
        return (struct key_range){first, offsets[next - 1] - first, false};
    return (struct key_range){first, offsets[next] - first, true};
}

bool oversize_copy(struct oversize_job *oversize, const struct array *to, const struct array *from,
                   struct error *error)
{
    const struct piece_resources *resources = oversize->resources;
    const struct job copy = {JOB_COPY, .keys = *from, .keys_out = *to};
    struct outcome outcome;

    if (!to->buffer)
        return true;
    if (!array_host(to) || !array_host(from))
        return resources->backend->ops->run(resources->backend, oversize->lane, &copy, &outcome,
                                            error);
    copy_in_parallel(resources->pool, array_host(to), array_host(from), from->size_bytes);
    return true;
}

bool oversize_sort(struct oversize_job *oversize, const struct job *piece, struct error *error)
{
    const struct piece_resources *resources = oversize->resources;
    struct outcome outcome;

    if (!resources->backend->ops->run(resources->backend, oversize->lane, piece, &outcome, error))
        return false;

    if (oversize->outcome.algorithm == ALGORITHM_AUTO)
        oversize->outcome.algorithm = outcome.algorithm;
    oversize->outcome.plan_cached &= outcome.plan_cached;
    oversize->outcome.sort_ns += outcome.sort_ns;
    return true;
}
