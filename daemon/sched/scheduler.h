/*
 * Runs jobs on the back ends, with one thread for each of their lanes.
 *
 * A task is ready once no earlier task of its client conflicts with it, whichever back ends the two
 * use. Every call but new and free is quick, and may come from any thread.
 */
#pragma once

#include "daemon/sched/fair_queue.h"
#include "daemon/sched/stats.h"

struct scheduler;

/* The back ends must outlive the scheduler. */
struct scheduler *scheduler_new(const struct backends *backends, struct error *error);

/* Only once every task is done. Accepts NULL. */
void scheduler_free(struct scheduler *scheduler);

/* The task's `done` may be called before this returns. */
void scheduler_submit(struct scheduler *scheduler, struct sched_client *client, struct task *task);

/* This and the next do nothing to a task that is no longer held, as after it was cancelled. */
void scheduler_release(struct scheduler *scheduler, struct task *task);

/* Returns whether it ended the task, with this error. The caller must then call its `done`. */
bool scheduler_withdraw(struct scheduler *scheduler, struct task *task, const struct error *reason);

/* Cancels the tasks with this id, or all if it is NULL, unless they have begun. */
void scheduler_cancel(struct scheduler *scheduler, struct sched_client *client, const uint64_t *id);

struct loads scheduler_loads(struct scheduler *scheduler);

/*
 * Picks a device as route_least_busy() does, for a sort of this size that the client has yet to
 * send. The device counts as that much busier until the client's next sort, or its next call of
 * either of these, so that clients which begin at the same moment get different devices.
 */
unsigned scheduler_expect(struct scheduler *scheduler, struct sched_client *client,
                          uint64_t size_bytes, uint32_t excluded);
void scheduler_expect_nothing(struct scheduler *scheduler, struct sched_client *client);

struct scheduler_stats scheduler_stats(struct scheduler *scheduler);
void scheduler_latencies(struct scheduler *scheduler, struct latencies *latencies);

/* Of one of the user's clients, or of them all if it is NULL. */
struct activity scheduler_activity(struct scheduler *scheduler, struct sched_user *user,
                                   struct sched_client *client);

/* How much longer than the slowest device would need any running task has taken so far. */
uint64_t scheduler_lateness_ns(struct scheduler *scheduler);
