/*
 * A stable argsort for the small batches of a stream. They fit the cache, where sorting takes less
 * time than a trip to the daemon, and a stream then does not depend on one.
 */
#pragma once

#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/util.h"

/* A zeroed one is empty. It keeps its memory from batch to batch. */
struct radix_order {
    uint32_t *positions; /* for each rank */
    size_t count;
    struct region memory;
};

/* Starts with the positions in sequence. */
void radix_order_reset(struct radix_order *order, size_t count);

/* Reorders by the key at each position. Ties keep their present order, so sort by minor keys first.
 */
void radix_order_sort(struct radix_order *order, const int64_t *keys);

void radix_order_deinit(struct radix_order *order);
