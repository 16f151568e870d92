/*
 * Replaces a leading string column that has many repeats by its strings' ranks.
 *
 * Refining it would read most rows again in sorted order, which misses the cache at every row.
 * Hashing reads the column once, in order. Only the distinct strings are then sorted, and a rank
 * leaves most of the first word for the columns that follow.
 */
#pragma once

#include "daemon/columns/host_memory.h"
#include "daemon/columns/table.h"

/*
 * Changes the table's first_columns where that pays. The ranks lie in the CPU's scratch, so they
 * last until the table's first word sort. `lists` is as for refine_table().
 */
void string_ranks_assign(struct table *table, const struct job *job, struct host_memory *memory,
                         void *lists);
