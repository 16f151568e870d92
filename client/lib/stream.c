/*
 * A shared buffer's pieces are processed in place. A device buffer's go through the client's
 * staging buffer, which serves as a ring with one batch in each slot: the daemon copies some
 * batches while the threads work on others. Only the calling thread uses the socket, and no copy
 * outlives the call.
 */
#include "client/lib/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/call.h"
#include "client/lib/copy_queue.h"
#include "client/lib/errors.h"
#include "client/lib/handle.h"
#include "client/lib/nontemporal_copy.h"
#include "client/lib/request.h"

/* A batch must take the threads longer to process than it takes the daemon to copy. */
#define MIN_BATCH_BYTES (2 * MIB)
#define MAX_BATCH_BYTES (MAX_STAGING_BYTES / SLOT_COUNT)

/* A smaller array is better left in the caches. */
#define MIN_NONTEMPORAL_BYTES (8 * MIB)

/* A thread costs about as much to start as a caller's function takes to process this. */
#define MIN_BYTES_PER_THREAD MIB

enum buffer_stream_direction {
    FILL,
    DRAIN,
};

struct buffer_stream {
    enum buffer_stream_direction direction;
    sortd_buffer *buffer;
    uint64_t offset_bytes;
    bool is_staging; /* the buffer is the library's own, so a partial write harms nothing */
    struct copy_queue queue;

    sortd_buffer *ring; /* NULL for a shared buffer, which needs no copies by the daemon */
    sortd_request *copies[SLOT_COUNT];
    uint64_t sent_batches;
    uint64_t copied_batches;
    sortd_error error;
};

static sortd_error send_batch(struct buffer_stream *stream)
{
    const struct copy_queue *queue = &stream->queue;
    uint64_t position = stream->sent_batches * queue->batch_bytes;
    sortd_array slot = {.buffer = stream->ring, .offset_bytes = position % queue->window_bytes};
    sortd_array range = {.buffer = stream->buffer, .offset_bytes = stream->offset_bytes + position};
    bool is_fill = stream->direction == FILL;
    sortd_error error = SORTD_OK;

    if (stream->ring)
        error = sortd_submit_copy(stream->buffer->handle.client, is_fill ? &range : &slot,
                                  is_fill ? &slot : &range,
                                  min_u64(queue->batch_bytes, queue->size_bytes - position),
                                  &stream->copies[stream->sent_batches % SLOT_COUNT]);
    if (!error)
        stream->sent_batches++;
    return error;
}

/* Takes the result of the oldest copy. Without `wait`, it does nothing if that is in flight. */
static sortd_error finish_batch(struct buffer_stream *stream, bool wait)
{
    sortd_request **copy = &stream->copies[stream->copied_batches % SLOT_COUNT];
    sortd_error error = SORTD_OK;

    if (stream->ring) {
        error = wait ? call_finish(*copy) : sortd_request_wait(*copy, 0, NULL);
        if (!wait && error == SORTD_E_TIMEOUT)
            return SORTD_OK;
        sortd_request_free(*copy);
        *copy = NULL;
    }
    if (!error)
        stream->copied_batches++;
    return error;
}

/* The calling thread's loop. If a piece fails, it returns early and sets no error of its own. */
static void drive_stream(void *context)
{
    struct buffer_stream *stream = context;
    struct copy_queue *queue = &stream->queue;
    uint64_t batch_count = div_round_up(queue->size_bytes, queue->batch_bytes);
    uint64_t processed;
    sortd_error error = SORTD_OK;

    /* The side that writes into the ring may be a whole ring ahead of the side that reads it. */
    uint64_t threads_lead = stream->direction == FILL ? SLOT_COUNT : 0;
    uint64_t daemon_lead = SLOT_COUNT - threads_lead;

    while (!error && copy_queue_progress(queue, &processed) &&
           min_u64(processed, stream->copied_batches) < batch_count) {
        bool is_copying = stream->copied_batches < stream->sent_batches;

        copy_queue_open(queue, stream->copied_batches + threads_lead);
        if (stream->sent_batches < min_u64(processed + daemon_lead, batch_count))
            error = send_batch(stream);
        else if (copy_queue_work(queue))
            error = is_copying && queue->helper_count > 0 ? finish_batch(stream, false) : SORTD_OK;
        else if (is_copying)
            error = finish_batch(stream, true);
        else
            copy_queue_await(queue, processed);
    }
    stream->error = error;
}

static sortd_error stream_check(const struct buffer_stream *stream, uint32_t flags)
{
    const sortd_buffer *buffer = stream->buffer;
    uint64_t size_bytes = stream->queue.size_bytes;

    sortd_error error = check_flags(buffer->handle.client, "stream", flags, SORTD_STREAM_ANY_ORDER);
    if (error)
        return error;
    if (stream->offset_bytes > buffer->size_bytes ||
        size_bytes > buffer->size_bytes - stream->offset_bytes)
        return fail(buffer->handle.client, SORTD_E_INVALID,
                    "%" PRIu64 " bytes at offset %" PRIu64 " do not fit in a buffer of %" PRIu64,
                    size_bytes, stream->offset_bytes, buffer->size_bytes);

    /* Shared memory outlives its connection, and may hold the only copy of the caller's data. */
    if (buffer->data && stream->direction == DRAIN)
        return SORTD_OK;
    return handle_check(buffer->handle.client, &buffer->handle,
                        stream->direction == FILL ? "write" : "read");
}

/* Chooses the batch size, and the memory in which the pieces are processed. */
static sortd_error choose_window(struct buffer_stream *stream, unsigned thread_count)
{
    struct copy_queue *queue = &stream->queue;

    queue->batch_bytes = MIN_BATCH_BYTES;
    while (queue->batch_bytes < min_u64(thread_count * MIB, MAX_BATCH_BYTES))
        queue->batch_bytes *= 2;

    if (stream->buffer->data) {
        queue->window = stream->buffer->data + stream->offset_bytes;
        queue->window_bytes = queue->size_bytes;
        return call_await_users(stream->buffer);
    }

    queue->window_bytes = min_u64(SLOT_COUNT * queue->batch_bytes, queue->size_bytes);
    sortd_error error =
        buffer_get_staging(stream->buffer->handle.client, queue->window_bytes, &stream->ring);
    if (!error)
        queue->window = stream->ring->data;
    return error;
}

/* Waits for the copies that a failure left in flight. Returns whether any copy at all was made. */
static bool await_copies(struct buffer_stream *stream)
{
    bool has_copied = stream->copied_batches > 0;

    for (size_t i = 0; i < SLOT_COUNT; i++) {
        sortd_request *copy = stream->copies[i];
        if (!copy)
            continue;

        call_await(copy);
        has_copied |= copy->reply && reply_result(copy->reply) == SORTD_OK;
        sortd_request_free(copy);
    }
    return has_copied;
}

static sortd_error stream_run(struct buffer_stream *stream, uint32_t flags,
                              struct thread_pool *helpers)
{
    sortd_client *client = stream->buffer->handle.client;

    sortd_error error = stream_check(stream, flags);
    if (error || stream->queue.size_bytes == 0)
        return error;
    error = choose_window(stream, thread_pool_size(helpers));
    if (error)
        return error;

    int failure = copy_queue_run(&stream->queue, helpers, drive_stream, stream);
    bool has_copied = await_copies(stream);

    if (failure) {
        errno = failure;
        return fail(client, SORTD_E_FAILED, "cannot %s the data: %m",
                    stream->direction == FILL ? "produce" : "consume");
    }
    return has_copied && !stream->is_staging ? error_after_writing(stream->error) : stream->error;
}

static sortd_error stream_run_with_new_helpers(struct buffer_stream *stream, uint32_t flags)
{
    unsigned allowed =
        flags & SORTD_STREAM_ANY_ORDER ? stream->buffer->handle.client->copy_threads : 1;
    uint64_t useful = stream->queue.size_bytes / MIN_BYTES_PER_THREAD;
    struct thread_pool *helpers = copy_helpers_new((unsigned)min_u64(allowed, useful));
    sortd_error error = stream_run(stream, flags, helpers);

    thread_pool_free(helpers);
    return error;
}

sortd_error sortd_buffer_fill(sortd_buffer *buffer, uint64_t offset_bytes, uint64_t size_bytes,
                              uint32_t flags, sortd_piece_fn *produce, void *context)
{
    struct buffer_stream stream = {FILL, buffer, offset_bytes,
                                   .queue = {produce, context, .size_bytes = size_bytes}};

    return stream_run_with_new_helpers(&stream, flags);
}

sortd_error sortd_buffer_drain(sortd_buffer *buffer, uint64_t offset_bytes, uint64_t size_bytes,
                               uint32_t flags, sortd_piece_fn *consume, void *context)
{
    struct buffer_stream stream = {DRAIN, buffer, offset_bytes,
                                   .queue = {consume, context, .size_bytes = size_bytes}};

    return stream_run_with_new_helpers(&stream, flags);
}

struct ordinary_array {
    char *memory;
    uint64_t size_bytes;
};

static void copy(const struct ordinary_array *array, void *to, const void *from, size_t size_bytes)
{
    if (array->size_bytes < MIN_NONTEMPORAL_BYTES)
        memcpy(to, from, size_bytes);
    else
        nontemporal_copy(to, from, size_bytes);
}

static int copy_in(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct ordinary_array *array = context;

    copy(array, piece, array->memory + position_bytes, size_bytes);
    return 0;
}

static int copy_out(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct ordinary_array *array = context;

    copy(array, array->memory + position_bytes, piece, size_bytes);
    return 0;
}

static int widen_out(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct ordinary_array *array = context;
    char *to = array->memory + position_bytes / sizeof(uint32_t) * sizeof(uint64_t);

    if (array->size_bytes < MIN_NONTEMPORAL_BYTES)
        widen(to, piece, size_bytes / sizeof(uint32_t));
    else
        nontemporal_widen(to, piece, size_bytes / sizeof(uint32_t));
    return 0;
}

sortd_error sortd_buffer_write(sortd_buffer *buffer, uint64_t offset_bytes, const void *from,
                               uint64_t size_bytes)
{
    return sortd_buffer_fill(buffer, offset_bytes, size_bytes, SORTD_STREAM_ANY_ORDER, copy_in,
                             &(struct ordinary_array){(char *)from, size_bytes});
}

sortd_error sortd_buffer_read(sortd_buffer *buffer, uint64_t offset_bytes, void *to,
                              uint64_t size_bytes)
{
    return sortd_buffer_drain(buffer, offset_bytes, size_bytes, SORTD_STREAM_ANY_ORDER, copy_out,
                              &(struct ordinary_array){to, size_bytes});
}

sortd_error stream_to_staging(sortd_buffer *buffer, uint64_t offset_bytes, const void *from,
                              uint64_t size_bytes, struct thread_pool *helpers)
{
    struct ordinary_array array = {(char *)from, size_bytes};
    struct buffer_stream stream = {FILL, buffer, offset_bytes, .is_staging = true,
                                   .queue = {copy_in, &array, .size_bytes = size_bytes}};

    return stream_run(&stream, SORTD_STREAM_ANY_ORDER, helpers);
}

sortd_error stream_from_staging(sortd_buffer *buffer, uint64_t offset_bytes, void *to,
                                uint64_t size_bytes, bool widens, struct thread_pool *helpers)
{
    struct ordinary_array array = {to, widens ? 2 * size_bytes : size_bytes};
    struct buffer_stream stream = {
        DRAIN, buffer, offset_bytes,
        .queue = {widens ? widen_out : copy_out, &array, .size_bytes = size_bytes}};

    return stream_run(&stream, SORTD_STREAM_ANY_ORDER, helpers);
}
