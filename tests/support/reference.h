/* The plain sort that results are compared with. Free what it returns. */
#pragma once

#include "tests/support/order.h"
#include "tests/support/segments.h"

/* Where each key of the sorted output lies in the input. */
uint64_t *reference_argsort(const struct order *order, const void *keys, uint64_t count);

/* The same, with each segment sorted on its own; or all keys together, if there are no offsets. */
uint64_t *reference_argsort_in(const struct order *order, const void *keys, uint64_t count,
                               struct segments segments);

/* An array of elements of 4 or 8 bytes, such as keys or their payload, in that order. */
void *reference_gather(const void *array, uint32_t size_bytes, const uint64_t *positions,
                       uint64_t count);

/*
 * Cuts the `count` positions of a full sort down to those of a top-k, and returns how many are
 * left. With UINT64_MAX for top_count it is no top-k. With in_segment, each position then counts
 * from the start of its segment.
 */
uint64_t reference_select(uint64_t *positions, uint64_t count, struct segments segments,
                          uint64_t top_count, bool in_segment);
