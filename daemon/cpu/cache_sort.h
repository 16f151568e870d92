/* Sorts records that fit in one core's cache. */
#pragma once

#include "daemon/cpu/digits.h"

/* How one job's records are laid out and compared. */
struct cpu_record_format {
    const struct cpu_kernels *kernels;
    const struct cpu_kernels *plain; /* quicker, for records whose ordinals all equal their codes */
    struct key_order order;
    size_t width_bytes;
};

struct histograms {
    size_t sizes[MAX_PASSES][MAX_BUCKETS];
    struct tie_sample sample;
};

/*
 * Sorts at least one record, moving them to spares[0] and then back and forth between the spares,
 * and returns where they end up. spares[1] may be the records' own memory.
 */
char *cache_sort(const struct cpu_record_format *format, char *records, size_t count,
                 char *const spares[2], struct histograms *histograms);

/* The same, where they end up where they were. */
void cache_sort_in_place(const struct cpu_record_format *format, char *records, size_t count,
                         char *spare, struct histograms *histograms);
