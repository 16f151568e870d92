/* The lock guards the queue's counters, and is dropped while a piece is processed. */
#include "client/lib/copy_queue.h"

#include <signal.h>

/* A helper takes about as long to wake as this does to copy. */
#define MIN_BYTES_PER_THREAD MIB

static void count_finished_batches(struct copy_queue *queue)
{
    for (;;) {
        uint64_t start = queue->finished_batches * queue->batch_bytes;
        uint64_t *processed = &queue->processed_bytes[queue->finished_batches % SLOT_COUNT];

        if (start >= queue->size_bytes ||
            *processed < min_u64(queue->batch_bytes, queue->size_bytes - start))
            return;
        *processed = 0;
        queue->finished_batches++;
        pthread_cond_signal(&queue->advanced);
    }
}

static bool work_locked(struct copy_queue *queue)
{
    uint64_t position = queue->claimed_bytes;
    size_t size_bytes = min_u64(PIECE_BYTES, queue->open_bytes - position);

    if (size_bytes == 0 || queue->failure)
        return false;
    queue->claimed_bytes += size_bytes;

    pthread_mutex_unlock(&queue->lock);
    int failure = queue->process(queue->context, queue->window + position % queue->window_bytes,
                                 position, size_bytes);
    pthread_mutex_lock(&queue->lock);

    if (!failure) {
        queue->processed_bytes[position / queue->batch_bytes % SLOT_COUNT] += size_bytes;
        count_finished_batches(queue);
    } else if (!queue->failure) {
        queue->failure = failure;
        pthread_cond_signal(&queue->advanced);
    }
    return true;
}

struct copy_queue_call {
    struct copy_queue *queue;
    void (*lead)(void *context);
    void *context;
};

static void run_worker(void *argument, unsigned worker)
{
    const struct copy_queue_call *call = argument;
    struct copy_queue *queue = call->queue;

    if (worker == 0)
        call->lead(call->context);

    pthread_mutex_lock(&queue->lock);
    if (worker == 0) {
        queue->is_closed = true;
        pthread_cond_broadcast(&queue->opened);
    }
    while (!queue->is_closed && queue->claimed_bytes < queue->size_bytes)
        if (!work_locked(queue))
            pthread_cond_wait(&queue->opened, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

/* Helpers block every signal, so the program's own threads get them, except for memory faults. */
struct thread_pool *copy_helpers_new(unsigned thread_count)
{
    sigset_t blocked, callers;

    if (thread_count <= 1)
        return NULL;

    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &blocked, &callers);
    struct thread_pool *pool = thread_pool_new(thread_count - 1, NULL);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return pool;
}

int copy_queue_run(struct copy_queue *queue, struct thread_pool *helpers,
                   void (*lead)(void *context), void *context)
{
    uint64_t useful = div_round_up(queue->size_bytes, MIN_BYTES_PER_THREAD);
    unsigned thread_count = (unsigned)min_u64(thread_pool_size(helpers), useful);

    queue->helper_count = thread_count - 1;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->opened, NULL);
    pthread_cond_init(&queue->advanced, NULL);

    thread_pool_run_workers(helpers, thread_count, run_worker,
                            &(struct copy_queue_call){queue, lead, context});

    pthread_cond_destroy(&queue->advanced);
    pthread_cond_destroy(&queue->opened);
    pthread_mutex_destroy(&queue->lock);
    return queue->failure;
}

void copy_queue_open(struct copy_queue *queue, uint64_t batch_count)
{
    uint64_t open_bytes = min_u64(batch_count * queue->batch_bytes, queue->size_bytes);

    pthread_mutex_lock(&queue->lock);
    bool is_more = open_bytes > queue->open_bytes;
    queue->open_bytes = open_bytes;
    pthread_mutex_unlock(&queue->lock);
    if (is_more)
        pthread_cond_broadcast(&queue->opened);
}

bool copy_queue_work(struct copy_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool worked = work_locked(queue);
    pthread_mutex_unlock(&queue->lock);
    return worked;
}

bool copy_queue_progress(struct copy_queue *queue, uint64_t *finished_batches)
{
    pthread_mutex_lock(&queue->lock);
    bool is_ok = !queue->failure;
    *finished_batches = queue->finished_batches;
    pthread_mutex_unlock(&queue->lock);
    return is_ok;
}

void copy_queue_await(struct copy_queue *queue, uint64_t finished_batches)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->finished_batches == finished_batches && !queue->failure)
        pthread_cond_wait(&queue->advanced, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}
