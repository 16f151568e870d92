/* The choice of a back end for each job. Nothing here blocks. */
#pragma once

#include "daemon/backend.h"

/* How busy each back end is: the size of the jobs that it runs, has ready, or expects. */
struct loads {
    uint64_t bytes[MAX_BACKENDS];
};

struct route {
    unsigned backend;
    bool has_fallback;
    unsigned fallback; /* a CPU that takes the job if that back end refuses it when it is to run */
};

/* The least busy device that is not in the set, and the first of equals. ANY_DEVICE if none is. */
unsigned route_least_busy(const struct loads *loads, unsigned device_count, uint32_t excluded);

/*
 * Picks the first back end that accepts the job: the least busy GPUs first and then the CPU, but
 * those that the job is too small for last. A GPU with room for the whole job beats one that would
 * sort it in pieces. If none accepts it, the error is the last one's.
 *
 * The only GPU tried is the one whose memory the job uses, or else `device` unless it is
 * ANY_DEVICE.
 */
bool route_job(const struct backends *backends, const struct loads *loads, unsigned device,
               const struct job *job, struct route *route, struct error *error);
