/* Every number that suits one GPU better than another. Fixed once the daemon has started. */
#pragma once

#include <stddef.h>

#include "daemon/gpu/physical_device.h"

/* A key with its payload. Kernels are built and tuned for each format. */
struct record_format {
    uint32_t key_bytes;
    bool float_keys;
    uint32_t value_bytes;
};

#define RECORD_FORMATS (2 * 2 * 3)

#define VULKAN_MIN_GRID_ROWS 65535

static inline unsigned format_index(struct record_format format)
{
    return format.key_bytes / 8 * 6 + format.float_keys * 3 + format.value_bytes / 4;
}

static inline struct record_format format_at(unsigned index)
{
    return (struct record_format){index < 6 ? 4 : 8, index / 3 % 2, index % 3 * 4};
}

/* The workgroup and tile sizes for one record format. */
struct tile_sizes {
    uint32_t workgroup; /* of a radix pass */
    uint32_t keys_per_thread;
    uint32_t finish_workgroup; /* of the sort in shared memory */
    uint32_t finish_keys_per_thread;
    uint32_t hybrid_from;          /* the count at which hybrid overtakes onesweep */
    uint32_t scan_keys_per_thread; /* of a reduce-scan pass */
    uint32_t splitters_from;       /* the count from which hybrid may take the sample sort; or 0 */
};

struct tuning {
    const char *hardware; /* what the row was made for */
    bool is_measured; /* the tests and the benchmark have run on this very hardware and driver */
    bool verify;
    struct tile_sizes sizes[RECORD_FORMATS];
    uint32_t gpu_from; /* the count at which the GPU, bus included, overtakes the CPU */

    uint32_t subgroups; /* 0 on the portable tier */
    uint32_t chained;   /* whether auto takes onesweep and hybrid, rather than reduce-scan */
    uint32_t portable_workgroup;
    uint32_t subgroup_size; /* that kernels are built for */
    uint32_t max_threads;   /* in a workgroup of such subgroups */

    uint32_t digit_bits;
    uint32_t scan_bits;
    uint32_t few_chunks;
    uint32_t trial_from;
    uint32_t packing_from;
    uint32_t polls;
    uint32_t filling_groups; /* workgroups that fill the device, for kernels that loop */
    uint32_t slice_bytes;
    uint32_t inline_bytes;
    uint32_t direct_access;
    uint32_t spin_us;
    uint32_t plans;
    uint32_t submission_keys; /* see stream_split_if_full(); 0 for no limit */
    uint32_t end_markers;     /* whether each submission proves that it ran to its end */

    /* For tests and profiling. */
    uint32_t import;
    uint32_t hybrid_passes;
    uint32_t always_split;
    uint32_t split_bits;
    uint32_t max_groups;
    uint32_t profile;
    uint32_t self_test;
    uint32_t trace;
    uint32_t corrupt; /* 0, or a CORRUPT_ constant */
    uint32_t corrupt_algorithms;
    uint32_t corrupt_operations;
};

enum {
    DIRECT_ACCESS_OFF,
    DIRECT_ACCESS_SMALL,
    DIRECT_ACCESS_ANY, /* shared buffers are treated as exported ones are */
};

enum {
    SELF_TEST_OFF,
    SELF_TEST_ON,
    SELF_TEST_FAILING, /* as if the driver got subgroups wrong */
};

static inline uint32_t pass_tile_keys(const struct tile_sizes *sizes)
{
    return sizes->workgroup * sizes->keys_per_thread;
}

static inline uint32_t tuning_scan_workgroup(const struct tuning *tuning,
                                             const struct tile_sizes *sizes)
{
    return tuning->subgroups ? sizes->workgroup : tuning->portable_workgroup;
}

static inline uint32_t tuning_scan_tile(const struct tuning *tuning, const struct tile_sizes *sizes)
{
    return tuning_scan_workgroup(tuning, sizes) * sizes->scan_keys_per_thread;
}

/* The most keys that one workgroup sorts in shared memory. */
static inline uint32_t chunk_capacity(const struct tile_sizes *sizes)
{
    return sizes->finish_workgroup * sizes->finish_keys_per_thread;
}

/* A little under the capacity, so that the buckets of a window usually fit together. */
static inline uint32_t window_keys(const struct tile_sizes *sizes)
{
    return chunk_capacity(sizes) * 8 / 9;
}
