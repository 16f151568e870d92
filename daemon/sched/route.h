/* Which back end runs a job. Nothing here has state or blocks. */
#pragma once

#include "daemon/sched/task.h"

/* At least one is present. With both, each job goes where it is quicker. */
struct backends {
    struct backend *cpu;
    struct backend *gpu;
};

/* The one that buffers are attached to. */
struct backend *backends_primary(const struct backends *backends);

struct backend *backends_get(const struct backends *backends, enum backend_kind kind);

/* Fails if no back end that the job may use accepts it. */
bool route_job(const struct backends *backends, const struct job *job, struct route *route,
               struct error *error);
