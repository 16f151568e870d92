/*
 * Runs jobs on the back ends, with one thread for each of their lanes.
 *
 * A task is ready once no earlier task of its stream conflicts with it, whichever back ends the two
 * use. Every call but new and free is quick, and may come from any thread.
 */
#pragma once

#include "daemon/sched/route.h"
#include "daemon/sched/stats.h"

struct scheduler;

/* The back ends must outlive the scheduler. */
struct scheduler *scheduler_new(const struct backends *backends, struct error *error);

/* Only once every task is done. Accepts NULL. */
void scheduler_free(struct scheduler *scheduler);

/* Neither needs clean-up. A party outlives the scheduler; a stream may go after its last task. */
void scheduler_init_party(struct party *party);
void scheduler_init_stream(struct stream *stream, struct party *party);

/* The task's `done` may be called before this returns. */
void scheduler_submit(struct scheduler *scheduler, struct stream *stream, struct task *task);

/* This and the next do nothing to a task that is no longer held, as after it was cancelled. */
void scheduler_release(struct scheduler *scheduler, struct task *task);

/* Returns whether it ended the task, with this error. The caller must then call its `done`. */
bool scheduler_withdraw(struct scheduler *scheduler, struct task *task, const struct error *reason);

/* Ends the tasks with this id, or all of them, with ERROR_CANCELLED, unless they have begun. */
void scheduler_cancel(struct scheduler *scheduler, struct stream *stream, uint64_t id);
void scheduler_cancel_all(struct scheduler *scheduler, struct stream *stream);

struct scheduler_stats scheduler_stats(struct scheduler *scheduler);
void scheduler_latencies(struct scheduler *scheduler, struct latencies *latencies);
struct activity scheduler_party_activity(struct scheduler *scheduler, struct party *party);
struct activity scheduler_stream_activity(struct scheduler *scheduler, struct stream *stream);

/* The most by which a running task has outlasted what the slowest device would need for it. */
uint64_t scheduler_lateness_ns(struct scheduler *scheduler);
