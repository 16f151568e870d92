/*
 * The two levels of the sample sort, which put the keys in buckets for hybrid to finish.
 * shaders/sample_sort/levels.glsl describes them.
 */
#pragma once

#include "daemon/gpu/sort/dispatch_list.h"

#define SAMPLE_SORT_KERNELS                                                   \
    (KERNEL_BIT(KERNEL_CHOOSE_SPLITTERS) | KERNEL_BIT(KERNEL_CLASSIFY_KEYS) | \
     KERNEL_BIT(KERNEL_SCAN_CHILDREN) | KERNEL_BIT(KERNEL_PARTITION) |        \
     KERNEL_BIT(KERNEL_SUM_STRIPS) | KERNEL_BIT(KERNEL_COPY_EQUAL))

/* Whether two levels can make small enough buckets of this many keys, and are worth recording. */
bool sample_sort_suits(uint64_t count, const struct tile_sizes *sizes);

/* The size of its tables, for this many keys or fewer. */
uint64_t sample_sort_bytes(uint64_t count, const struct tuning *tuning,
                           const struct tile_sizes *sizes);

/* The first step needs nothing from the State, so it can run beside the kernel that sets that up.
 */
void add_first_splitters(struct dispatch_list *list);
void add_split_levels(struct dispatch_list *list);

/* Copies the buckets that need no finishing from push.buffers.to to the list's output. */
void add_equal_buckets(struct dispatch_list *list);
