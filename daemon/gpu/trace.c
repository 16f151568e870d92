#include "daemon/gpu/trace.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>

#include "daemon/log.h"
#include "shaders/abi.h"

#define MAX_PATHS 128

static const char *const kernel_paths[TRACE_COUNT] = {
    [TRACE_ATOMIC_RANKING] = "atomic ranking",
    [TRACE_BALLOT_RANKING] = "ballot ranking",
    [TRACE_LATE_TILE] = "late tile",
    [TRACE_RANKING_AGAIN] = "ranking again",
    [TRACE_BLOCK_RADIX_SORT] = "block radix sort",
    [TRACE_OVERSIZE_BUCKETS] = "oversize buckets",
    [TRACE_PLAIN_PASSES] = "plain passes",
    [TRACE_PLAIN_PASSES + 1] = "one coarse pass",
    [TRACE_PLAIN_PASSES + 2] = "two coarse passes",
    [TRACE_PLAIN_PASSES + 3] = "three coarse passes",
    [TRACE_SPLITTERS] = "sample sort",
    [TRACE_EQUAL_BUCKET] = "bucket of equal keys",
    [TRACE_PIECES] = "bucket in pieces",
    [TRACE_HUGE_BUCKET] = "huge bucket",
    [TRACE_IN_ORDER] = "in order",
    [TRACE_REVERSED] = "reversed",
    [TRACE_REVERSED_WITH_TIES] = "reversed with ties",
    [TRACE_RUNS] = "ordered runs",
    [TRACE_MERGE_SORT] = "block merge sort",
    [TRACE_MERGE_SORT_AGAIN] = "second block merge sort",
    [TRACE_NO_BINS] = "no bins",
    [TRACE_HALVES] = "bucket in halves",
    [TRACE_PACKED] = "packed bits",
    [TRACE_PACKING_REFUTED] = "refuted packing",
};

void trace_path(const struct tuning *tuning, const char *name)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const char *logged[MAX_PATHS];
    size_t index = 0;

    if (!tuning->trace)
        return;

    pthread_mutex_lock(&lock);
    while (logged[index] && strcmp(logged[index], name) != 0)
        index++;
    assert(index + 1 < MAX_PATHS);
    if (!logged[index])
        log_info("path: %s", name);
    logged[index] = name;
    pthread_mutex_unlock(&lock);
}

void trace_kernel_paths(const struct tuning *tuning, uint32_t bits)
{
    for (unsigned path = 0; path < TRACE_COUNT; path++) {
        if (bits >> path & 1)
            trace_path(tuning, kernel_paths[path]);
    }
}
