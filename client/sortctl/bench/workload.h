/*
 * The keys that bench sorts, and the check of what comes back. A key is a function of its position
 * and a value is its position, so a result is checked without a copy of the input or a second sort.
 */
#pragma once

#include "client/lib/sortd.h"

struct workload {
    sortd_key_type type;
    uint32_t value_size_bytes;
    uint64_t count;
    unsigned distribution; /* 0 is uniform */
    uint64_t seed;
};

/* NULL past the last. */
const char *distribution_name(unsigned distribution);

/* The job's arrays are the starts of buffers. values is NULL if there are none. */
struct arrays {
    sortd_buffer *keys;
    sortd_buffer *values;
};

void workload_generate(const struct workload *workload, sortd_client *client, struct arrays arrays);

/* Dies unless the arrays hold the stable ascending sort of what workload_generate() makes. */
void workload_check(const struct workload *workload, sortd_client *client, struct arrays arrays);
