#include "daemon/pieces/sort_runs.h"

#include "daemon/cpu/segment_offsets.h"
#include "daemon/util.h"

#define INDICES_PER_TASK (256 * KIB)

/* Positions in a piece, which are to become positions in the job. */
struct piece_indices {
    void *first;
    uint64_t count;
    uint32_t size_bytes;
    uint64_t base;
};

static void rebase_some(void *context, unsigned worker, size_t task)
{
    const struct piece_indices indices = *(const struct piece_indices *)context;
    uint64_t end = min_u64((task + 1) * INDICES_PER_TASK, indices.count);

    (void)worker;
    for (uint64_t i = task * INDICES_PER_TASK; i < end; i++) {
        if (indices.size_bytes == sizeof(uint32_t))
            ((uint32_t *)indices.first)[i] += (uint32_t)indices.base;
        else
            ((uint64_t *)indices.first)[i] += indices.base;
    }
}

/* Sorts the piece's keys, which start at `first` in the input, to position `to` in the runs. */
static bool sort_run(struct oversize_job *oversize, struct job piece, uint64_t first, uint64_t to,
                     struct error *error)
{
    const struct job *job = oversize->job;
    struct thread_pool *pool = oversize->resources->pool;
    uint64_t kept_count = job_output_count(&piece);

    oversize_slice_job(oversize, PIECE_INPUTS, first, &piece);
    oversize_slice_own(oversize, PIECE_OUTPUTS, oversize->layout.runs, to, &piece);
    if (!oversize_sort(oversize, &piece, error))
        return false;

    if (job->value_size_bytes && !job->values.buffer)
        thread_pool_run(pool, thread_pool_size(pool), divide_up(kept_count, INDICES_PER_TASK),
                        rebase_some,
                        &(struct piece_indices){array_host(&piece.values_out), kept_count,
                                                job->value_size_bytes, first});
    return true;
}

static bool sort_long(struct oversize_job *oversize, struct key_range range, struct error *error)
{
    const struct piece_layout *layout = &oversize->layout;
    uint64_t done = 0;
    uint64_t to = range.first;

    do {
        struct job piece =
            layout_piece_of(oversize->job, min_u64(layout->piece_count, range.count - done));

        piece.is_top = layout_has_top_pieces(oversize->job);
        piece.top_count = oversize->job->top_count;
        if (!sort_run(oversize, piece, range.first + done, to, error))
            return false;
        done += piece.count;
        to += layout->kept_count;
    } while (done < range.count);
    return true;
}

/* Empty segments are left out, so that a piece never has more segments than keys. */
static bool sort_short(struct oversize_job *oversize, struct key_range range, struct error *error)
{
    struct job piece = layout_piece_of(oversize->job, range.count);
    const uint64_t *offsets = oversize_offsets(oversize);
    uint64_t end = oversize_offsets_below(oversize, range.first + range.count + 1);
    uint64_t count = 0;

    piece.segments = oversize_array(oversize, oversize->layout.piece_offsets_bytes, 0);

    uint64_t *own = array_host(&piece.segments);
    own[0] = 0; /* alone, it makes no segment */
    for (uint64_t i = oversize_offsets_below(oversize, range.first); i < end; i++)
        if (count == 0 || offsets[i] != offsets[i - 1])
            own[count++] = offsets[i] - range.first;
    piece.segments.size_bytes = max_u64(count, 1) * sizeof *own;
    return sort_run(oversize, piece, range.first, range.first, error);
}

static bool read_offsets(struct oversize_job *oversize, struct error *error)
{
    const struct job *job = oversize->job;
    struct array copy =
        oversize_array(oversize, oversize->layout.offsets_bytes, job->segments.size_bytes);

    return oversize_copy(oversize, &copy, &job->segments, error) &&
           segments_check(job, oversize_offsets(oversize), oversize->resources->pool, error);
}

/* A job with no keys still runs one empty piece, so that its outcome reports an algorithm. */
bool sort_runs(struct oversize_job *oversize, struct error *error)
{
    uint64_t done = 0;

    if (oversize->job->segments.buffer && !read_offsets(oversize, error))
        return false;
    do {
        struct key_range range = oversize_range_at(oversize, done);

        if (!(range.is_long ? sort_long : sort_short)(oversize, range, error))
            return false;
        done += range.count;
    } while (done < oversize->job->count);

    if (oversize->job->indices_in_segment)
        segments_rebase_indices(oversize->job, oversize_offsets(oversize),
                                oversize->resources->pool,
                                (char *)oversize->buffer.host + oversize->layout.runs.values_bytes,
                                oversize->job->value_size_bytes);
    return true;
}
