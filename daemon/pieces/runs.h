/* The first pass, which reads all of a job's input and writes none of its output. */
#pragma once

#include "daemon/pieces/split.h"

/*
 * Leaves each stretch sorted at its own position in the layout's runs: whole, or if it is long, a
 * piece at a time. Of a top-k, the runs keep only their tops, and close up.
 */
bool runs_sort(struct split *split, struct error *error);
