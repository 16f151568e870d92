/*
 * The keys that bench sorts. A key is a function of its position and a value is its position, so a
 * result can be checked without a copy of the input or a second sort.
 */
#pragma once

#include "client/lib/sortd.h"

struct bench_workload {
    sortd_key_type type;
    uint32_t value_size_bytes;
    uint64_t count;
    uint64_t top_count;    /* 0 for the whole result */
    uint64_t segment_size; /* 0 for no segments; the last may be shorter */
    unsigned distribution; /* 0 is uniform */
    uint64_t seed;
};

/* Each of a job's arrays is a whole buffer, or NULL if the job has none. */
struct bench_arrays {
    sortd_buffer *keys;
    sortd_buffer *values;
    sortd_buffer *offsets;
};

/* Word number index of the SplitMix64 sequence that starts at seed. */
static inline uint64_t random_word(uint64_t seed, uint64_t index)
{
    uint64_t word = seed + (index + 1) * 0x9e3779b97f4a7c15;

    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

/* NULL past the last. */
const char *distribution_name(unsigned distribution);

uint64_t workload_key(const struct bench_workload *workload, uint64_t position);
uint64_t workload_segment_count(const struct bench_workload *workload);

/* The keys in a result, those in each of its segments but the last, and the room that it needs. */
uint64_t workload_result_count(const struct bench_workload *workload);
uint64_t workload_result_stride(const struct bench_workload *workload);
uint64_t workload_result_room(const struct bench_workload *workload);

void workload_generate(const struct bench_workload *workload, sortd_client *client,
                       struct bench_arrays arrays);
