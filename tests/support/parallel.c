#include "tests/support/parallel.h"

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/util.h"

#define RANGE_LENGTH (UINT64_C(1) << 20)

struct loop {
    parallel_fn *work;
    void *context;
    uint64_t count;
    _Atomic uint64_t next;
};

struct copy {
    char *to;
    const char *from;
};

unsigned parallel_cores(void)
{
    cpu_set_t cores;

    if (sched_getaffinity(0, sizeof cores, &cores))
        err(EXIT_FAILURE, "sched_getaffinity");
    return (unsigned)CPU_COUNT(&cores);
}

static void *take_ranges(void *argument)
{
    struct loop *loop = argument;
    uint64_t begin;

    while ((begin = atomic_fetch_add(&loop->next, RANGE_LENGTH)) < loop->count)
        loop->work(loop->context, begin, min_u64(begin + RANGE_LENGTH, loop->count));
    return NULL;
}

void parallel_for(uint64_t count, parallel_fn *work, void *context)
{
    struct loop loop = {work, context, count, 0};
    uint64_t wanted = min_u64(parallel_cores(), divide_up(count, RANGE_LENGTH));
    pthread_t helpers[CPU_SETSIZE];
    unsigned started = 0;

    while (started + 1 < wanted && !pthread_create(&helpers[started], NULL, take_ranges, &loop))
        started++;
    take_ranges(&loop);
    while (started)
        pthread_join(helpers[--started], NULL);
}

static void copy_range(void *context, uint64_t begin, uint64_t end)
{
    const struct copy *copy = context;

    memcpy(copy->to + begin, copy->from + begin, end - begin);
}

void parallel_copy(void *to, const void *from, uint64_t size_bytes)
{
    parallel_for(size_bytes, copy_range, &(struct copy){to, from});
}
