/*
 * A piece of the result is made of one slice from each run. Side by side in the order of the runs,
 * the slices have equal keys in input order, so a stable sort of them is their merge.
 */
#include "daemon/pieces/merge_runs.h"

#include <string.h>

#include "daemon/pieces/run_selector.h"
#include "daemon/util.h"

#define GATHERED_BYTES_PER_TASK (512 * KIB)

/* One piece of a long range's result. */
struct merged_piece {
    struct oversize_job *oversize;
    struct run_selector selector;
    uint64_t first; /* in the output */
    uint64_t count;
    uint64_t task_count; /* for gathering it */
};

/* Copies keys and values from a position in the runs to one in the piece. */
static void gather(struct oversize_job *oversize, uint64_t to, uint64_t from, uint64_t count)
{
    const struct piece_layout *layout = &oversize->layout;
    uint64_t key_bytes = job_element_bytes(oversize->job, ARRAY_KEYS);
    uint64_t value_bytes = job_element_bytes(oversize->job, ARRAY_VALUES);
    char *memory = oversize->buffer.host;

    memcpy(memory + layout->piece.keys_bytes + to * key_bytes,
           memory + layout->runs.keys_bytes + from * key_bytes, count * key_bytes);
    memcpy(memory + layout->piece.values_bytes + to * value_bytes,
           memory + layout->runs.values_bytes + from * value_bytes, count * value_bytes);
}

/* Each task copies an equal part of the piece, since one run may supply all of it. */
static void gather_task(void *context, unsigned worker, size_t task)
{
    const struct merged_piece *merge = context;
    uint64_t begin = merge->count * task / merge->task_count;
    uint64_t end = merge->count * (task + 1) / merge->task_count;
    const struct sorted_run *run = merge->selector.runs;

    (void)worker;
    for (uint64_t slice = 0; slice < end; slice += run->next - run->first, run++) {
        uint64_t from = max_u64(begin, slice);
        uint64_t to = min_u64(end, slice + run->next - run->first);

        if (from < to)
            gather(merge->oversize, from, run->first + from - slice, to - from);
    }
}

/* Copies sorted keys and their payload from the host memory to position `to` of the output. */
static bool copy_to_output(struct oversize_job *oversize, uint64_t to, struct pair_offsets pair,
                           uint64_t from, uint64_t count, struct error *error)
{
    struct job piece = layout_piece_of(oversize->job, count);

    oversize_slice_own(oversize, PIECE_INPUTS, pair, from, &piece);
    oversize_slice_job(oversize, PIECE_OUTPUTS, to, &piece);
    return oversize_copy(oversize, &piece.keys_out, &piece.keys, error) &&
           oversize_copy(oversize, &piece.values_out, &piece.values, error);
}

static bool merge_on_backend(struct merged_piece *merge, struct error *error)
{
    struct oversize_job *oversize = merge->oversize;
    struct thread_pool *pool = oversize->resources->pool;
    struct job piece = layout_piece_of(oversize->job, merge->count);

    oversize_slice_own(oversize, PIECE_INPUTS, oversize->layout.piece, 0, &piece);
    oversize_slice_job(oversize, PIECE_OUTPUTS, merge->first, &piece);
    merge->task_count =
        divide_up(piece.keys.size_bytes + piece.values.size_bytes, GATHERED_BYTES_PER_TASK);
    thread_pool_run(pool, thread_pool_size(pool), merge->task_count, gather_task, merge);
    return oversize_sort(oversize, &piece, error);
}

/* Slow, but it needs no memory. The job may have overwritten its input, so cannot be refused. */
static bool merge_on_host(struct merged_piece *merge, struct error *error)
{
    selector_rewind(&merge->selector);
    for (uint64_t i = 0; i < merge->count; i++)
        gather(merge->oversize, i, selector_take_one(&merge->selector), 1);
    return copy_to_output(merge->oversize, merge->first, merge->oversize->layout.piece, 0,
                          merge->count, error);
}

static struct run_selector selector_for(struct oversize_job *oversize, struct key_range range)
{
    const struct piece_layout *layout = &oversize->layout;
    char *memory = oversize->buffer.host;
    struct run_selector selector =
        selector_init(oversize->job, memory + layout->runs.keys_bytes,
                      divide_up(range.count, layout->piece_count), memory + layout->selector_bytes);

    for (size_t i = 0; i < selector.run_count; i++) {
        struct sorted_run *run = &selector.runs[i];

        run->next = range.first + i * layout->kept_count;
        run->end = run->next + min_u64(layout->kept_count, range.count - i * layout->piece_count);
    }
    return selector;
}

/* `written` is the position in the output, which advances. */
static bool merge_range(struct oversize_job *oversize, struct key_range range, uint64_t *written,
                        struct error *error)
{
    const struct job *job = oversize->job;
    struct merged_piece merge = {oversize, selector_for(oversize, range), .first = *written};
    uint64_t end = *written + (job->is_top ? min_u64(range.count, job->top_count) : range.count);

    *written = end;
    for (; merge.first < end; merge.first += merge.count) {
        merge.count = min_u64(oversize->layout.piece_count, end - merge.first);
        selector_take(&merge.selector, merge.count);
        if (!merge_on_backend(&merge, error) &&
            (!error_allows_cpu(error) || !merge_on_host(&merge, error)))
            return false;
    }
    return true;
}

/* Gathers the first top_count of each of the range's segments. Returns how many keys that is. */
static uint64_t gather_tops(struct oversize_job *oversize, struct key_range range)
{
    const uint64_t *offsets = oversize_offsets(oversize);
    uint64_t end = oversize_offsets_below(oversize, range.first + range.count + 1);
    uint64_t total = 0;

    for (uint64_t i = oversize_offsets_below(oversize, range.first); i + 1 < end; i++) {
        uint64_t count = min_u64(offsets[i + 1] - offsets[i], oversize->job->top_count);

        gather(oversize, total, offsets[i], count);
        total += count;
    }
    return total;
}

/* A range of whole segments, which one piece has sorted. */
static bool copy_range(struct oversize_job *oversize, struct key_range range, uint64_t *written,
                       struct error *error)
{
    const struct piece_layout *layout = &oversize->layout;
    bool is_top = oversize->job->is_top;
    uint64_t count = is_top ? gather_tops(oversize, range) : range.count;
    uint64_t to = *written;

    *written += count;
    return count == 0 || copy_to_output(oversize, to, is_top ? layout->piece : layout->runs,
                                        is_top ? 0 : range.first, count, error);
}

bool merge_runs(struct oversize_job *oversize, struct error *error)
{
    const struct job *job = oversize->job;
    uint64_t written = 0;

    for (uint64_t done = 0; done < job->count;) {
        struct key_range range = oversize_range_at(oversize, done);

        if (!(range.is_long ? merge_range : copy_range)(oversize, range, &written, error)) {
            error_make_failure(error);
            return false;
        }
        done += range.count;
    }
    if (job->is_top && job->segments.buffer)
        oversize->outcome.output_count = written;
    return true;
}
