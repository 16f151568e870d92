/*
 * One sort on one lane: leases its scratch, brings the keys in, runs the plan's method and sends
 * the result out.
 *
 * Kernels sort only in memory that no client can write: scratch and device buffers. A shared buffer
 * is copied in once and out once.
 */
#pragma once

#include "daemon/gpu/lane.h"
#include "daemon/gpu/plan.h"
#include "daemon/gpu/pool.h"

/* Whether the pool could ever supply the job's scratch. Never waits. */
bool sort_fits(const struct job *job, const struct plan *plan, struct pool *pool,
               struct error *error);

bool sort_run(struct lane *lane, const struct job *job, const struct plan *plan, struct pool *pool,
              uint64_t *sort_ns, struct error *error);
