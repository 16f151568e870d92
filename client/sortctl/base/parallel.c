#include "client/sortctl/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "client/sortctl/base/util.h"

/* Memory bandwidth is spent long before this many threads. */
#define MAX_THREADS 64

struct loop {
    size_t count;
    size_t grain;
    parallel_fn *work;
    void *context;
    atomic_size_t next;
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

static void *run_ranges(void *context)
{
    struct loop *loop = context;
    size_t begin;

    while ((begin = atomic_fetch_add(&loop->next, loop->grain)) < loop->count)
        loop->work(loop->context, begin, MIN(begin + loop->grain, loop->count));
    return NULL;
}

void parallel_for(size_t count, size_t grain, parallel_fn *work, void *context)
{
    struct loop loop = {.count = count, .grain = grain, .work = work, .context = context};
    size_t wanted = MIN(parallel_threads(), howmany(count, grain));
    pthread_t helpers[MAX_THREADS];
    size_t started = 0;

    /* If threads run short, those that exist do all the work. */
    while (started + 1 < wanted && !pthread_create(&helpers[started], NULL, run_ranges, &loop))
        started++;
    run_ranges(&loop);
    while (started)
        pthread_join(helpers[--started], NULL);
}
