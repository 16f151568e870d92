/*
 * Holds tasks back until their clients' semaphores reach a value.
 *
 * One thread sleeps on all those semaphores at once, so a waiting task has no lane, memory or place
 * in a GPU queue, and costs no CPU. Every call but new and free is quick, from any thread.
 */
#pragma once

#include "daemon/sched/scheduler.h"
#include "daemon/server/semaphore.h"

/* One task's wait. All zero for a task that has none. */
struct vigil {
    struct point point;
    struct task *task;

    /* The sentry's own. */
    bool is_listed;
    TAILQ_ENTRY(vigil) link;
};

struct sentry;

struct sentry *sentry_new(struct sharing *sharing, struct scheduler *scheduler,
                          struct error *error);

/* Only once every vigil has ended. Accepts NULL. */
void sentry_free(struct sentry *sentry);

/* For a task submitted as held. It is released, or withdrawn if it cannot be waited for. */
void sentry_begin(struct sentry *sentry, struct vigil *vigil);

/* When the task is done, for whatever reason. */
void sentry_end(struct sentry *sentry, struct vigil *vigil);

/* From now on, tasks that would have to wait are withdrawn with ERROR_STOPPING. Accepts NULL. */
void sentry_stop(struct sentry *sentry);
