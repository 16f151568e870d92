/* The latest of a series of durations, for their percentiles. All zero is an empty one. */
#pragma once

#include <stdint.h>

enum {
    RECENT_COUNT = 1024
};

struct recent {
    uint64_t added;
    uint64_t durations_ns[RECENT_COUNT];
};

/* All zero for an empty series. */
struct percentiles {
    uint64_t p50_ns;
    uint64_t p90_ns;
    uint64_t p99_ns;
    uint64_t max_ns;
};

void recent_add(struct recent *recent, uint64_t duration_ns);

/* By nearest rank. It reorders the series, so give it a copy. */
struct percentiles recent_percentiles(struct recent *recent);
