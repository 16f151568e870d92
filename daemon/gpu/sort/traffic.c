#include "daemon/gpu/sort/traffic.h"

static bool is_inline(const struct array *array, const struct tuning *tuning)
{
    return !array_host(array) ||
           (array_place(array).block && array->size_bytes <= tuning->inline_bytes);
}

bool traffic_is_inline(const struct job *job, const struct tuning *tuning)
{
    for (unsigned i = 0; i < JOB_ARRAY_COUNT; i++) {
        if (!is_inline(job_array(job, i).array, tuning))
            return false;
    }
    return true;
}

bool traffic_prepare(struct lane *lane, const struct job *job, struct error *error)
{
    for (unsigned i = 0; i < JOB_ARRAY_COUNT; i++) {
        struct job_array each = job_array(job, i);

        if (!transfer_prepare(each.is_output ? &lane->down : &lane->up, each.array, error))
            return false;
    }
    return true;
}

/*
 * Within the GPU a kernel is several times quicker than a copy command, and it can stop at a count
 * that the host does not know.
 */
static bool is_exported(const struct array *array)
{
    return array && array->buffer->kind == BUFFER_EXPORTED;
}

static bool is_carried_in(const struct work *work, const struct column *column)
{
    return is_exported(column->upload) && column != &work->columns[COLUMN_BOUNDS];
}

/* Over the bus a kernel is no quicker, but it can run beside those of the batch's other works. */
static bool is_carried_over_bus(const struct work *work, const struct column *column)
{
    const struct tuning *tuning = work->lane->tuning;
    const struct array *output = column->download;

    return output && array_host(output) && is_inline(output, tuning) && tuning->direct_access;
}

static bool is_carried_out(const struct work *work, const struct column *column)
{
    return is_exported(column->download) || is_carried_over_bus(work, column);
}

static void carry_in(struct work *work, const struct column *column)
{
    const struct array *input = column->upload;

    stream_acquire(work->stream, array_place(input), input->size_bytes);
    work_add_carry(work, column, column->from, array_place(input), work->job->count);
    work_record(work);
    stream_release(work->stream, array_place(input), input->size_bytes);
}

bool traffic_bring_in(struct work *works, size_t count, struct error *error)
{
    struct lane *lane = works->lane;
    bool copied = false;

    if (!stream_begin(works->stream, error))
        return false;
    for (const struct work *work = works; work < works + count; work++) {
        EACH_COLUMN (column, work) {
            const struct array *input = column->upload;

            if (!input || is_carried_in(work, column))
                continue;
            if (is_inline(input, lane->tuning)) {
                stream_copy(work->stream, column->from, array_place(input), input->size_bytes);
                copied = true;
            } else if (!transfer_upload(&lane->up, column->from, input, 0, input->size_bytes,
                                        error)) {
                return false;
            }
        }
    }
    if (copied)
        stream_barrier(works->stream, ACTOR_COPY, ACTOR_KERNEL);
    for (struct work *work = works; work < works + count; work++) {
        EACH_COLUMN (column, work) {
            if (is_carried_in(work, column))
                carry_in(work, column);
        }
    }
    return true;
}

bool traffic_add_carries(struct work *work)
{
    bool crosses_bus = false;

    EACH_COLUMN (column, work) {
        const struct array *output = column->download;

        if (!is_carried_out(work, column))
            continue;
        stream_acquire(work->stream, array_place(output), output->size_bytes);
        work_add_carry(work, column, array_place(output), column->to, job_output_count(work->job));
        crosses_bus |= is_carried_over_bus(work, column);
    }
    return crosses_bus;
}

/* Returns whether a copy has been recorded, now or before. */
static bool record_downloads(struct work *work, bool follows_copy)
{
    EACH_COLUMN (column, work) {
        const struct array *output = column->download;

        if (is_carried_out(work, column)) {
            stream_release(work->stream, array_place(output), output->size_bytes);
        } else if (output && is_inline(output, work->lane->tuning)) {
            if (!follows_copy)
                stream_barrier(work->stream, ACTOR_KERNEL, ACTOR_COPY);
            stream_copy(work->stream, array_place(output), column->to, output->size_bytes);
            follows_copy = true;
        }
    }
    return follows_copy;
}

static bool transfer_downloads(struct work *work, struct error *error)
{
    EACH_COLUMN (column, work) {
        const struct array *output = column->download;

        if (output && !is_inline(output, work->lane->tuning) &&
            !transfer_download(&work->lane->down, output, column->to, 0, output->size_bytes, error))
            return false;
    }
    return true;
}

bool traffic_send_out(struct work *works, size_t count, struct error *error)
{
    struct stream *stream = works->stream;
    bool copied = false;

    for (size_t i = 0; i < count; i++)
        copied = record_downloads(&works[i], copied);
    if (copied)
        stream_barrier(stream, ACTOR_COPY, ACTOR_HOST);
    stream_barrier(stream, ACTOR_KERNEL, ACTOR_HOST);
    if (!stream_submit(stream, error) || !stream_drain(stream, error))
        return false;

    for (size_t i = 0; i < count; i++) {
        if (!transfer_downloads(&works[i], error))
            return false;
    }
    return true;
}
