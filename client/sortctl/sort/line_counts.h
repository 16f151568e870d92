/*
 * Counts the copies of each line in a batch that has many, so that only the first of them need be
 * sorted. Each thread counts in its own part of the batch, so a line may be listed once for each.
 */
#pragma once

#include "client/sortctl/pipeline/records.h"

struct line_count {
    uint32_t first; /* the line's position in the batch */
    uint32_t copies;
};

struct line_counts {
    struct records lines; /* in the batch's order. It borrows the batch's text and long records */
    struct line_count *entries; /* one for each of those */
};

/* False, with nothing to free, if too few lines are copies for it to pay. */
bool line_counts_init(struct line_counts *counts, const struct records *batch);
void line_counts_deinit(struct line_counts *counts);

/*
 * Turns an order of the counted lines into one of the batch's, which lies in the memory. With
 * all_copies, a line's first position is repeated to stand for its copies.
 */
struct permutation line_counts_expand(const struct line_counts *counts, struct permutation order,
                                      bool all_copies, struct region *memory);
