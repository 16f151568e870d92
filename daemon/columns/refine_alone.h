/*
 * Refines runs to the end on one thread, depth first, so that a short run's strings stay in the
 * cache from one word to the next. Workers may do this at once, on different runs.
 */
#pragma once

#include "daemon/columns/table.h"

/* The longest run that one worker has the scratch for. */
size_t refine_max_alone(const struct table *table);

void refine_alone(struct table *table, unsigned worker, struct run run);

/* Takes the runs that are too long to be refined at once. */
struct long_runs {
    size_t min_count;
    struct run *runs;
    atomic_size_t count;
};

/* Refines one run, or adds it to the long runs. */
void refine_or_defer(struct table *table, unsigned worker, struct run run,
                     struct long_runs *long_runs);

/* The same for each new run in part of a sorted one. No tie may cross the ends of `span`. */
void refine_ties(struct table *table, unsigned worker, const struct run *sorted,
                 const struct word_plan *plan, struct span span, struct long_runs *long_runs);
