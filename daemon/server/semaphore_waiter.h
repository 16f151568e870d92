/*
 * Holds tasks back until their clients' semaphores reach a value.
 *
 * Each GPU has a waiter, whose thread sleeps on all its semaphores at once. So a waiting task has
 * no lane, memory or place in a GPU queue, and costs no CPU. Every call but new and free is quick,
 * from any thread.
 */
#pragma once

#include "daemon/sched/scheduler.h"
#include "daemon/server/semaphore.h"

/* One task's wait. All zero for a task that has none. */
struct semaphore_wait {
    struct semaphore_point point;
    struct task *task;

    /* The waiter's own. */
    bool is_listed;
    TAILQ_ENTRY(semaphore_wait) link;
};

struct semaphore_waiter;

struct semaphore_waiter *semaphore_waiter_new(struct sharing *sharing, struct scheduler *scheduler,
                                              struct error *error);

/* Only once every wait has ended. Accepts NULL. */
void semaphore_waiter_free(struct semaphore_waiter *waiter);

/* For a task submitted as held. It is released, or withdrawn if it cannot be waited for. */
void semaphore_waiter_add(struct semaphore_waiter *waiter, struct semaphore_wait *wait);

/* When the task is done, for whatever reason. */
void semaphore_waiter_remove(struct semaphore_waiter *waiter, struct semaphore_wait *wait);

/* From now on, tasks that would have to wait are withdrawn with ERROR_STOPPING. Accepts NULL. */
void semaphore_waiter_stop(struct semaphore_waiter *waiter);
