/*
 * One sort on one lane: leases its scratch, brings the keys in, runs the plan's method and sends
 * the result out.
 *
 * Kernels sort only in memory that no client can write: scratch and device buffers. A shared buffer
 * is read once, by a copy or by a small sort's first kernel, and written once.
 */
#pragma once

#include "daemon/gpu/lane.h"
#include "daemon/gpu/pool.h"
#include "daemon/gpu/sort/plan.h"

/* Whether the pool could ever supply the job's scratch. Never waits. */
bool sort_fits(const struct job *job, const struct plan *plan, struct pool *pool,
               struct error *error);

/* Whether the job's copies are small enough to go with its kernels, and need no staging. */
bool sort_takes_one_submission(const struct job *job, const struct tuning *tuning);

/*
 * Runs one job of at least one key, or up to MAX_BATCH that each take one submission and now share
 * it. They succeed or fail together, and sort_ns is their time together.
 */
bool sort_run(struct lane *lane, const struct job *const *jobs, const struct plan *plans,
              size_t count, struct pool *pool, uint64_t *sort_ns, struct error *error);
