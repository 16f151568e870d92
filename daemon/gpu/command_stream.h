/*
 * One thread's submissions to one queue, numbered by a timeline semaphore.
 *
 * Work that depends on another stream's is submitted only once the host has seen that work end. So
 * no queue is ever blocked on a semaphore while other jobs wait behind it.
 */
#pragma once

#include "daemon/gpu/command_list.h"
#include "daemon/gpu/tuning.h"

/* Submissions in flight: enough to keep a queue busy, few enough to let other streams in. */
#define STREAM_DEPTH 2

/* Enough for those in flight, and for a job of three submissions and a copy that take turns. */
#define KEPT_RECORDINGS (STREAM_DEPTH + 4)

/* A command buffer, and what it holds. */
struct recording {
    VkCommandBuffer buffer;
    struct command_list commands;
    uint64_t epoch;      /* vk_epoch() when it was recorded; 0 if it holds nothing */
    uint64_t submission; /* its latest */
};

struct command_stream {
    VkDevice device;
    struct device_queue *queue;
    VkCommandPool pool;
    struct recording recordings[KEPT_RECORDINGS];
    VkSemaphore timeline;
    const struct tuning *tuning;
    struct allocation *end_markers; /* a word for each submission in flight, or NULL */

    struct command_list commands; /* of the next submission */
    uint64_t recorded_keys;       /* that its dispatches and copies go through, in all */
    uint64_t submitted;           /* the latest submission's number */
    uint64_t completed;
};

bool stream_init(struct command_stream *stream, struct device *device, struct device_queue *queue,
                 const struct tuning *tuning, struct error *error);
void stream_deinit(struct command_stream *stream);

/* Starts a list of commands, once the submission STREAM_DEPTH before has ended. */
bool stream_begin(struct command_stream *stream, struct error *error);
bool stream_submit(struct command_stream *stream, struct error *error);

/* Fails with ERROR_DEVICE_LOST if the submission, or an earlier one, did not run to its end. */
bool stream_wait(struct command_stream *stream, uint64_t submission, struct error *error);

/*
 * Comes before a command that goes through this many keys. Linux resets a GPU whose submission runs
 * for some seconds, so this starts a new one rather than let it pass submission_keys.
 */
bool stream_split_if_full(struct command_stream *stream, uint64_t keys, struct error *error);

/* Waits for all that was submitted. */
bool stream_drain(struct command_stream *stream, struct error *error);

/* A global memory barrier: all writes in one scope come before all later accesses in the other. */
void stream_barrier(struct command_stream *stream, enum barrier_scope before,
                    enum barrier_scope after);

/*
 * A kernel that touches an exported allocation is recorded between these two, which take ranges
 * from the importer and hand them back. The rest of the allocation may be another job's, or the
 * importer's. Other allocations need nothing, and stream_copy() does this itself.
 */
void stream_acquire(struct command_stream *stream, const struct buffer_range *ranges, size_t count);
void stream_release(struct command_stream *stream, const struct buffer_range *ranges, size_t count);

/* The most that one submission copies. */
uint64_t stream_max_copy_bytes(const struct tuning *tuning);

/* These may take several submissions, and leave the last one open. */
bool stream_copy(struct command_stream *stream, struct location to, struct location from,
                 uint64_t size_bytes, struct error *error);
bool stream_zero(struct command_stream *stream, struct location location, uint64_t size_bytes,
                 struct error *error);
