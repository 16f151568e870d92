/*
 * Small jobs whose shared buffers the driver will not import. The host copies their arrays into the
 * lane's staging allocation, where they run as imported jobs do: in one submission, and in batches.
 */
#pragma once

#include "daemon/gpu/lane.h"

struct staged_jobs {
    struct buffer buffer; /* over the lane's staging allocation */
    struct job jobs[MAX_BATCH];
};

/* Copies the jobs, and moves those arrays that need it to the staging allocation. */
bool staged_jobs_init(struct staged_jobs *staged, struct lane *lane, const struct job *const *jobs,
                      size_t count, struct error *error);

/* Copies the staged outputs of the job at this index to where the original wants them. */
void staged_jobs_deliver(const struct staged_jobs *staged, size_t index, const struct job *original,
                         const struct outcome *outcome);
