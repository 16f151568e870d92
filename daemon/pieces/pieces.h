/*
 * Lets a back end sort jobs that are too large for its memory.
 *
 * Such a job crosses the bus twice. First it is sorted a piece at a time, into runs in the daemon's
 * own host memory. The runs are then cut where each piece of the result begins, and the slices that
 * make up a piece are sorted again, into the output. No output is written until all input has been
 * read, so a job that is refused is untouched.
 */
#pragma once

#include "daemon/backend.h"

/*
 * Takes over those of the back end's operations that care for a job's size, until it is freed.
 * `cpu`, which must outlive it, lends its threads and its allowance of host memory.
 */
bool pieces_extend(struct backend *backend, struct backend *cpu, struct error *error);
