/*
 * One thread's submissions to one queue, numbered by a timeline semaphore.
 *
 * Work that depends on another stream's is submitted only once the host has seen that work end. So
 * no queue ever stands waiting with other jobs behind it.
 */
#pragma once

#include "daemon/gpu/block.h"
#include "daemon/gpu/tuning.h"

/* Submissions in flight: enough to keep a queue busy, few enough to let other streams in. */
#define STREAM_DEPTH 2

struct stream {
    VkDevice device;
    struct queue *queue;
    VkCommandPool pool;
    VkCommandBuffer ring[STREAM_DEPTH];
    VkSemaphore timeline;
    uint32_t spin_us;

    VkCommandBuffer commands; /* being recorded */
    uint64_t submitted;       /* the latest submission's number */
    uint64_t completed;
};

bool stream_init(struct stream *stream, const struct device *device, struct queue *queue,
                 const struct tuning *tuning, struct error *error);
void stream_deinit(struct stream *stream);

/* Starts recording, once the submission STREAM_DEPTH before has ended. */
bool stream_begin(struct stream *stream, struct error *error);
bool stream_submit(struct stream *stream, struct error *error);
bool stream_wait(struct stream *stream, uint64_t submission, struct error *error);

/* Waits for all that was submitted. */
bool stream_drain(struct stream *stream, struct error *error);

/* Who touches memory, on either side of a barrier. */
enum actor {
    ACTOR_KERNEL,
    ACTOR_KERNEL_AND_GRID, /* also indirect dispatches, which read their grid */
    ACTOR_COPY,
    ACTOR_HOST,
};

/* The only barrier there is: all of one actor's writes come before all that the other does next. */
void stream_barrier(struct stream *stream, enum actor before, enum actor after);

/*
 * A kernel that touches an exported block is recorded between these two, which take a range from
 * the importer and hand it back. The rest of the block may be another job's, or the importer's.
 * Other blocks need nothing, and stream_copy() sees to its own.
 */
void stream_acquire(struct stream *stream, struct place place, uint64_t size_bytes);
void stream_release(struct stream *stream, struct place place, uint64_t size_bytes);

void stream_copy(struct stream *stream, struct place to, struct place from, uint64_t size_bytes);
