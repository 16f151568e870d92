/* Sorts each segment of a job on its own, with all workers busy whatever their sizes. */
#pragma once

#include "common/thread_pool.h"
#include "daemon/cpu/workspace.h"

/* Fails only over a bad offset, before it has written anything. Only a top-k sets output_count. */
bool segments_sort(const struct workspace *work, struct thread_pool *pool, uint64_t *output_count,
                   struct error *error);
