/*
 * Runs jobs on the back ends, with one thread for each of their lanes.
 *
 * A task is ready once no earlier task of its stream conflicts with it, whichever back ends the two
 * use. Every call but new and free is quick, and may come from any thread.
 */
#pragma once

#include "daemon/sched/route.h"

struct scheduler;

struct scheduler_stats {
    uint64_t jobs_waiting;
    uint64_t running[BACKEND_KIND_COUNT];
    uint64_t begun[BACKEND_KIND_COUNT];
    uint64_t jobs_failed;
    uint64_t jobs_cancelled;
    uint64_t jobs_batched;
    uint64_t copies;
    uint64_t sorts[BACKEND_KIND_COUNT];
    uint64_t keys_sorted;
    uint64_t plan_hits;
    uint64_t plan_misses;
};

/* The back ends must outlive the scheduler. */
struct scheduler *scheduler_new(const struct backends *backends, struct error *error);

/* Only once every task is done. Accepts NULL. */
void scheduler_free(struct scheduler *scheduler);

/* A stream needs no clean-up, and may go once all its tasks are done. */
void scheduler_init_stream(struct stream *stream);

/* The task's `done` may be called before this returns. */
void scheduler_submit(struct scheduler *scheduler, struct stream *stream, struct task *task);

/* Ends the tasks with this id, or all of them, with ERROR_CANCELLED, unless they have begun. */
void scheduler_cancel(struct scheduler *scheduler, struct stream *stream, uint64_t id);
void scheduler_cancel_all(struct scheduler *scheduler, struct stream *stream);

struct scheduler_stats scheduler_stats(struct scheduler *scheduler);
