/* Keeps the thread limit, and runs each loop on a pool of at most that size. */
#include "client/sortctl/base/parallel.h"

#include <sched.h>
#include <unistd.h>

#include "client/sortctl/base/util.h"
#include "common/thread_pool.h"

/* Memory bandwidth is the limit long before this many threads. */
#define MAX_THREADS 64

struct parallel_loop {
    size_t count;
    size_t grain;
    parallel_fn *work;
    void *context;
};

static unsigned thread_limit;

unsigned parallel_threads(void)
{
    if (!thread_limit) {
        cpu_set_t cores;
        int count = sched_getaffinity(0, sizeof cores, &cores) ? MAX_THREADS : CPU_COUNT(&cores);

        thread_limit = (unsigned)MIN(count, MAX_THREADS);
    }
    return thread_limit;
}

void parallel_share(unsigned shares)
{
    thread_limit = howmany(parallel_threads(), shares);
}

void parallel_limit(size_t threads)
{
    thread_limit = (unsigned)MIN(parallel_threads(), threads);
}

static void run_range(void *context, unsigned worker, size_t range)
{
    const struct parallel_loop *loop = context;
    size_t begin = range * loop->grain;

    (void)worker;
    loop->work(loop->context, begin, MIN(begin + loop->grain, loop->count));
}

/* The pool is kept for the next loop, of which a stream has thousands a second. */
static struct thread_pool *pool_of_size(unsigned threads)
{
    static struct thread_pool *pool;
    static unsigned pool_threads;
    static pid_t owner;

    if (threads <= 1)
        return NULL;
    if (owner != getpid()) { /* Threads do not survive a fork. */
        owner = getpid();
        pool = NULL;
        pool_threads = 0;
    }
    if (pool_threads < threads) {
        thread_pool_free(pool);
        pool = thread_pool_new(threads - 1, NULL);
        pool_threads = threads;
    }
    return pool;
}

void parallel_for(size_t count, size_t grain, parallel_fn *work, void *context)
{
    struct parallel_loop loop = {count, grain, work, context};
    size_t range_count = howmany(count, grain);
    unsigned threads = (unsigned)MIN(parallel_threads(), range_count);

    thread_pool_run(pool_of_size(threads), threads, range_count, run_range, &loop);
}
