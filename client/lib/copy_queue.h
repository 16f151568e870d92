/*
 * Hands out the pieces of a stream, in order, to the threads that produce or consume them.
 *
 * Consecutive pieces form a batch, which is what the daemon copies in one request. The calling
 * thread says which batches may be worked on, and works on pieces too when it has nothing to send.
 */
#pragma once

#include <pthread.h>

#include "client/lib/internal.h"
#include "common/thread_pool.h"

#define PIECE_BYTES (256 * KIB)

/* The most batches that are open and unfinished at once. */
#define SLOT_COUNT 4

struct copy_queue {
    /* Set by the caller. Position p of the stream lies at window + p % window_bytes. */
    sortd_piece_fn *process;
    void *context;
    uint64_t size_bytes;
    uint64_t batch_bytes;
    char *window;
    uint64_t window_bytes;

    pthread_mutex_t lock;
    pthread_cond_t opened;
    pthread_cond_t advanced;
    uint64_t open_bytes;    /* how far into the stream the threads may go */
    uint64_t claimed_bytes; /* where the next piece starts */
    uint64_t finished_batches;
    uint64_t processed_bytes[SLOT_COUNT]; /* of each open batch */
    int failure;                          /* the first errno value from process() */
    bool is_closed;                       /* lead() has returned */
    unsigned helper_count;
};

/* Starts thread_count - 1 helpers, or as many as it can. Join them with thread_pool_free(). */
struct thread_pool *copy_helpers_new(unsigned thread_count);

/*
 * Calls lead() on this thread while the helpers process pieces. They are idle again when it
 * returns. Returns 0, or the first errno value that a piece gave.
 */
int copy_queue_run(struct copy_queue *queue, struct thread_pool *helpers,
                   void (*lead)(void *context), void *context);

/* Lets the threads work on the first batch_count batches. */
void copy_queue_open(struct copy_queue *queue, uint64_t batch_count);

/* Processes one piece. False if none is open. */
bool copy_queue_work(struct copy_queue *queue);

/* Gives the number of leading batches that are finished. False once a piece has failed. */
bool copy_queue_progress(struct copy_queue *queue, uint64_t *finished_batches);

/* Waits until more than this many batches are finished, or a piece fails. */
void copy_queue_await(struct copy_queue *queue, uint64_t finished_batches);
