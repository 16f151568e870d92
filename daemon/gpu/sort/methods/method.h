/*
 * A method is a list of dispatches that sorts one array. Each algorithm has one, in a file of this
 * folder, and some have shorter ones for small counts.
 */
#pragma once

#include "daemon/gpu/sort/dispatch_list.h"

enum method_id {
    METHOD_ONESWEEP,
    METHOD_HYBRID,
    METHOD_SPLITTING_HYBRID,
    METHOD_ONE_CHUNK,
    METHOD_FEW_CHUNKS,
    METHOD_REDUCE_SCAN,
    METHOD_BITONIC,
    METHOD_ONE_BLOCK,
    METHODS,
};

struct method {
    enum method_id id;
    enum algorithm algorithm;
    uint64_t kernels; /* a KERNEL_BIT for each one that it runs */
    bool uses_spares;
    bool uses_state;  /* with look-back statuses, windows and lists of chunks after it */
    bool uses_strips; /* and a table of their counts */
    bool reads_once;  /* so it may read a client's memory over the bus */

    /*
     * It leaves its result in the list's output, which it never reads. It also writes every
     * position exactly once if PUSH_UNTRUSTED keys change, so it needs no copy of an exported
     * array.
     */
    bool has_output;

    /* Sorts push.count keys, at least one, from push.buffers.from into push.buffers.to. */
    void (*add_dispatches)(struct dispatch_list *list);

    /*
     * Optional. The rest of the sort, which most keys do not need. The first part writes whether
     * they do to the word at verdict_address, so a caller that waits for it can leave this out.
     */
    void (*add_remainder)(struct dispatch_list *list);
};

static inline bool algorithm_needs_subgroups(enum algorithm algorithm)
{
    return algorithm == ALGORITHM_ONESWEEP || algorithm == ALGORITHM_HYBRID;
}

extern const struct method onesweep_method;
extern const struct method hybrid_method;
extern const struct method reduce_scan_method;
extern const struct method bitonic_method;

/* Hybrid with the sample sort as one more way to make its buckets. */
extern const struct method splitting_hybrid_method;

/* Bitonic for at most BITONIC_BLOCK keys. */
extern const struct method one_block_method;

/* Hybrid without its global passes: for at most chunk_capacity() keys, and for a few times that. */
extern const struct method one_chunk_method;
extern const struct method few_chunks_method;

#define PLAIN_SWEEP_KERNELS                                                                    \
    (KERNEL_BIT(KERNEL_HISTOGRAM) | KERNEL_BIT(KERNEL_PLAN_PASSES) | KERNEL_BIT(KERNEL_PASS) | \
     KERNEL_BIT(KERNEL_PACKED_HISTOGRAM) | KERNEL_BIT(KERNEL_PACKED_PASS) |                    \
     KERNEL_BIT(KERNEL_COPY_RESULT))

#define COARSE_SWEEP_KERNELS                                                       \
    (KERNEL_BIT(KERNEL_COARSE_HISTOGRAM) | KERNEL_BIT(KERNEL_COARSE_PLAN_PASSES) | \
     KERNEL_BIT(KERNEL_COARSE_PASS))

/* Runs PLAIN_SWEEP or COARSE_SWEEP, which an earlier kernel has set up. */
void add_sweep(struct dispatch_list *list, unsigned sweep);

/* The most chunks that hybrid cuts this many keys into. */
uint64_t max_chunks_for(uint64_t count, const struct tile_sizes *sizes);

#define SCAN_KERNELS                                                                       \
    (KERNEL_BIT(KERNEL_UPSWEEP) | KERNEL_BIT(KERNEL_SCAN) | KERNEL_BIT(KERNEL_DOWNSWEEP) | \
     KERNEL_BIT(KERNEL_COPY))

/* Whether a plain sweep has the kernels for packed keys, which cost a little even with no work. */
bool sweep_may_pack(const struct dispatch_list *list);

/* Turns the strips' counts in the table's first rows into the counts before them. */
void add_scan(struct dispatch_list *list, uint32_t rows);

/*
 * Adds reduce-scan's passes, over the strips that the push constants name. `grid` is where a
 * kernel writes how many of those have keys, or else has no allocation.
 */
void add_scan_passes(struct dispatch_list *list, struct location grid);

/* Bitonic for the segments in push.list, each of at most BITONIC_BLOCK keys. */
void add_bitonic_blocks(struct dispatch_list *list, uint32_t blocks);
