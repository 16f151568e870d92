/*
 * Sorts small keys on the host by counting each value. Keys alone are then written out from their
 * counts. An argsort of one-byte keys takes one more pass, over a private copy.
 */
#pragma once

#include "common/thread_pool.h"
#include "daemon/job.h"

/*
 * The job is in host memory and has no count_source. `scratch` has four bytes for each key. Returns
 * false, and writes no output, if the job is not one that this can do quickly.
 */
bool counting_sort(const struct job *job, struct thread_pool *pool, void *scratch);
