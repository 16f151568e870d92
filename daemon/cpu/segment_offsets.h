/* Passes over a private copy of a job's segment offsets, on the calling thread and idle helpers. */
#pragma once

#include "common/thread_pool.h"
#include "daemon/job.h"

/* Refuses the job unless this private copy of its offsets is sound. */
bool segments_check(const struct job *job, const uint64_t *offsets, struct thread_pool *pool,
                    struct error *error);

/*
 * Fills in where each segment of a top-k starts in the outputs, and then where the last one ends,
 * which it returns.
 */
uint64_t segments_place_outputs(const struct job *job, const uint64_t *offsets,
                                struct thread_pool *pool, uint64_t *output_offsets);

/* How many of the first `count` offsets lie below a position. */
uint64_t segments_below(const uint64_t *offsets, uint64_t count, uint64_t position);

/* Makes the job's sorted indices, one at each position, count from the starts of their segments. */
void segments_rebase_indices(const struct job *job, const uint64_t *offsets,
                             struct thread_pool *pool, void *indices, uint32_t index_bytes);
