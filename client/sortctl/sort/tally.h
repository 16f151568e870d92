/*
 * Counts the copies of each line in a batch that has many, so that only the first of them need be
 * sorted. Each thread counts in its own part of the batch, so a line may be listed once for each.
 */
#pragma once

#include "client/sortctl/pipeline/records.h"

struct tally_entry {
    uint32_t first; /* the line's position in the batch */
    uint32_t copies;
};

struct tally {
    struct records lines; /* in the batch's order. It borrows the batch's text and long records */
    struct tally_entry *entries; /* one for each of those */
};

/* False, with nothing to free, if too few lines are copies for it to pay. */
bool tally_init(struct tally *tally, const struct records *batch);
void tally_deinit(struct tally *tally);

/*
 * Turns an order of the tally's lines into one of the batch's, which lies in the memory. With
 * all_copies, a line's first position is repeated to stand for its copies.
 */
struct permutation tally_expand(const struct tally *tally, struct permutation order,
                                bool all_copies, struct region *memory);
