#include "daemon/pieces/piece_layout.h"

#include "daemon/pieces/run_selector.h"
#include "daemon/util.h"

/* Larger pieces would be no quicker, and would hold up other jobs for longer. */
#define MAX_PIECE_BYTES GIB
#define MIN_PIECE_COUNT 1024

#define ALIGNMENT_BYTES 256

struct job layout_piece_of(const struct job *job, uint64_t count)
{
    return (struct job){
        .kind = JOB_SORT,
        .key_type = job->key_type,
        .algorithm = job->algorithm,
        .count = count,
        .descending = job->descending,
        .bit_low = job->bit_low,
        .bit_high = job->bit_high,
        .value_size_bytes = job->value_size_bytes,
    };
}

/* Tries the worst case of each pass: all arrays in host memory, and segments of one key. */
static bool accepts_pieces_of(const struct piece_resources *resources, const struct job *job,
                              uint64_t count, struct error *error)
{
    struct buffer stand_in = {BUFFER_SHARED, .host = &stand_in};
    struct job piece = layout_piece_of(job, count);

    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++)
        if (job_element_bytes(job, role))
            piece.arrays[role] = (struct array){&stand_in, 0, count * job_element_bytes(job, role)};
    if (!resources->backend->ops->accepts(resources->backend, &piece, error))
        return false;

    piece.is_top = layout_has_top_pieces(job);
    piece.top_count = job->top_count;
    if (job->segments.buffer)
        piece.segments = (struct array){
            &stand_in, 0, min_u64(job->segments.size_bytes, (count + 1) * sizeof(uint64_t))};
    piece = job_with_count(&piece, count);
    return resources->backend->ops->accepts(resources->backend, &piece, error);
}

/* Merging a piece looks at every run, so a piece must have more keys than there are runs. */
static uint64_t min_piece_count(const struct job *job)
{
    uint64_t count = MIN_PIECE_COUNT;

    while (job->count / count > count / 4)
        count *= 2;
    return count;
}

/* A piece takes only half of what the back end could give, which leaves room for other jobs. */
static uint64_t largest_piece_count(const struct piece_resources *resources, const struct job *job,
                                    uint64_t min, uint64_t max)
{
    struct error refusal;

    while (min < max) {
        uint64_t middle = max - (max - min) / 2;

        if (accepts_pieces_of(resources, job, 2 * middle, &refusal))
            min = middle;
        else
            max = middle - 1;
    }
    return min;
}

static uint64_t layout_add(struct piece_layout *layout, uint64_t size_bytes)
{
    uint64_t offset_bytes = layout->size_bytes;

    layout->size_bytes += round_up(size_bytes, ALIGNMENT_BYTES);
    return offset_bytes;
}

static struct pair_offsets layout_add_pair(struct piece_layout *layout, const struct job *job,
                                           uint64_t count)
{
    uint64_t keys_bytes = layout_add(layout, count * key_traits[job->key_type].size_bytes);

    return (struct pair_offsets){keys_bytes, layout_add(layout, count * job->value_size_bytes)};
}

static void lay_out(struct piece_layout *layout, const struct job *job)
{
    uint64_t run_count = divide_up(job->count, layout->piece_count);

    layout->kept_count = min_u64(layout->piece_count,
                                 layout_has_top_pieces(job) ? job_output_count(job) : job->count);
    layout->runs =
        layout_add_pair(layout, job, min_u64(job->count, run_count * layout->kept_count));
    layout->piece = layout_add_pair(layout, job, layout->kept_count);
    layout->offsets_bytes = layout_add(layout, job->segments.size_bytes);
    layout->piece_offsets_bytes = layout_add(
        layout, min_u64(job->segments.size_bytes, (layout->piece_count + 1) * sizeof(uint64_t)));
    layout->selector_bytes = layout_add(layout, selector_size_bytes(run_count));
}

bool layout_choose(const struct piece_resources *resources, const struct job *job,
                   uint64_t max_piece_count, struct piece_layout *layout, struct error *error)
{
    uint64_t width = key_traits[job->key_type].size_bytes + job->value_size_bytes;
    uint64_t min = min_piece_count(job);
    uint64_t max =
        min_u64(max_piece_count, min_u64(MAX_PIECE_BYTES / width, divide_up(job->count, 2)));
    struct error lack;

    if (!accepts_pieces_of(resources, job, min, error))
        return false;

    *layout = (struct piece_layout){.piece_count = largest_piece_count(resources, job, min, max)};
    layout->is_smallest = layout->piece_count == min;
    lay_out(layout, job);
    return arena_admits(resources->arena, layout->size_bytes, &lack) ||
           error_set(error, ERROR_NO_MEMORY,
                     "the job is too large for the GPU, and in pieces %.190s", lack.message);
}
