#include "daemon/sched/recent.h"

#include <stdlib.h>

#include "daemon/util.h"

void recent_add(struct recent *recent, uint64_t duration_ns)
{
    recent->durations_ns[recent->added++ % RECENT_COUNT] = duration_ns;
}

static int compare_durations(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

struct percentiles recent_percentiles(struct recent *recent)
{
    uint64_t *sorted_ns = recent->durations_ns;
    uint64_t count = min_u64(recent->added, RECENT_COUNT);

    if (count == 0)
        return (struct percentiles){0};
    qsort(sorted_ns, count, sizeof *sorted_ns, compare_durations);
    return (struct percentiles){
        .p50_ns = sorted_ns[divide_up(count * 50, 100) - 1],
        .p90_ns = sorted_ns[divide_up(count * 90, 100) - 1],
        .p99_ns = sorted_ns[divide_up(count * 99, 100) - 1],
        .max_ns = sorted_ns[count - 1],
    };
}
