/*
 * Two ways to copy the candidates for a top-k from `from` to `to`, keeping their order. Both use
 * the job's SCRATCH_OPERATION and KERNEL_SCAN, and leave no stale bytes among the candidates if the
 * keys change.
 */
#pragma once

#include "daemon/gpu/sort/gpu_job.h"
#include "daemon/util.h"

/* The scratch holds a Selection, and then tables. */
#define SELECTION_BYTES round_up(sizeof(Selection), TABLE_ALIGNMENT)

#define THRESHOLD_KERNELS                                                       \
    (KERNEL_BIT(KERNEL_CHOOSE_THRESHOLD) | KERNEL_BIT(KERNEL_MARK_CANDIDATES) | \
     KERNEL_BIT(KERNEL_GATHER_CANDIDATES))

uint64_t threshold_scratch_bytes(uint64_t count, const struct tuning *tuning);

/*
 * Adds a selection that reads the keys once, and sets VERDICT_NO_THRESHOLD if it fails. Returns the
 * number of candidates; or 0, with nothing added, if they would be too many.
 */
uint32_t threshold_add_selection(struct gpu_job *sort);

#define RADIX_SELECT_KERNELS (KERNEL_BIT(KERNEL_COUNT_ROWS) | KERNEL_BIT(KERNEL_COMPACT))

uint64_t radix_select_scratch_bytes(uint64_t count, const struct tuning *tuning,
                                    const struct tile_sizes *sizes);

/* Works for any keys, but waits for the GPU after each round. */
bool radix_select(struct gpu_job *sort, uint32_t *candidate_count, struct error *error);
