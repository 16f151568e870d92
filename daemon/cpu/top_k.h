/* A top-k whose k is small, found in one pass over the keys and in little memory. */
#pragma once

#include "common/thread_pool.h"
#include "daemon/cpu/workspace.h"

/* The workspace has candidate lists, and at least one key of output. */
void top_k_sort(const struct workspace *work, struct thread_pool *pool);

/* The same for a part with one worker and no lists. Its cache must have room for one list. */
void top_k_sort_alone(const struct workspace *work);

/*
 * Keeps, in order, the best `wanted` of more records than that, and perhaps a few more. Returns how
 * many it kept.
 */
size_t top_k_prune(const struct workspace *work, char *records, size_t count, size_t wanted);
