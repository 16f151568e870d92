/*
 * The CPU sorter's inner loops, compiled for each shape of record and each instruction set.
 * Only pack() and min_ordinal() read a client's memory, and only unpack() writes it.
 */
#pragma once

#include "daemon/cpu/record.h"

struct cpu_kernels {
    /* Without values, a record's payload is its position, counted from first_position. */
    void (*pack)(const struct key_order *order, const char *keys, const char *values,
                 uint64_t first_position, size_t count, char *records);

    /* keys may be NULL. */
    void (*unpack)(const struct key_order *order, const char *records, size_t count, char *keys,
                   char *values);

    /* Of at least one record. */
    struct ordinal_stats (*stats)(const struct key_order *order, const char *records, size_t count);

    /* Adds to the size of each record's bucket. */
    void (*histogram)(const struct key_order *order, const char *records, size_t count,
                      struct digit digit, size_t *sizes);

    /* The same for two digits with one base, the upper first, which is quicker than one by one. */
    void (*histogram_pair)(const struct key_order *order, const char *records, size_t count,
                           const struct digit digits[2], size_t sizes[2][MAX_BUCKETS]);

    /* The ordinals of random records, which are the same ones for the same count. */
    void (*sample)(const struct key_order *order, const char *records, uint32_t count,
                   size_t sample_count, uint64_t *ordinals);

    /* Moves each record to its bucket's cursor, which advances. */
    void (*scatter)(const struct key_order *order, const char *records, size_t count,
                    struct digit digit, size_t *cursors, char *to);

    /* Like histogram(), for a piecewise map. */
    void (*histogram_piecewise)(const struct key_order *order, const char *records, size_t count,
                                const struct bucket_map *map, size_t *sizes);

    /* Scatters with streaming stores, through a buffer for each bucket. `to` starts a line. */
    void (*scatter_streaming)(const struct key_order *order, const char *records, size_t count,
                              const struct bucket_map *map, size_t *cursors, char *to,
                              char *write_buffers);

    /*
     * Finishes, by insertion, records that are sorted on digit and the bits above it. Stops at the
     * first group of ties that is too disordered for that, and returns it; else an empty span.
     */
    struct span (*insertion_sort)(const struct key_order *order, char *records, size_t count,
                                  struct digit digit);

    /* Sorts up to max_rank_sorted records where they are, by counting those that go before each. */
    void (*rank_sort)(const struct key_order *order, char *records, size_t count);
    size_t max_rank_sorted;

    /* The least ordinal of at least one key. It takes keys, not records. */
    uint64_t (*min_ordinal)(const struct key_order *order, const char *keys, size_t count);

    /*
     * Like histogram(), for only the ordinals from the digit's base to `max`, which it must span.
     */
    void (*histogram_within)(const struct key_order *order, const char *records, size_t count,
                             struct digit digit, uint64_t max, size_t *sizes);

    /* Keeps the records below an ordinal and the first `ties` at it. Returns their count. */
    size_t (*filter)(const struct key_order *order, char *records, size_t count, uint64_t ordinal,
                     size_t ties);
};

/* codes_can_tie: whether ordinals may differ from codes. */
const struct cpu_kernels *kernels_for(uint32_t key_bytes, uint32_t value_bytes, bool codes_can_tie,
                                      bool portable);
