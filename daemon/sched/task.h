/*
 * The scheduler's records: a task is one job, a sched_client is one connection, and a sched_user
 * is all the connections of one user. The server owns their memory. The scheduler's lock guards
 * every field that the submitter does not set.
 */
#pragma once

#include <sys/queue.h>

#include "daemon/sched/route.h"

enum size_class {
    SIZE_SMALL,
    SIZE_LARGE,
    SIZE_HUGE,
    SIZE_CLASS_COUNT,
};

TAILQ_HEAD(task_list, task);

struct task {
    /* Set by the submitter. */
    struct job job;
    struct route route; /* changed if it falls back, so it ends as where the job ran */
    uint64_t id;
    uint64_t received_ns;            /* reset when a held task is released */
    bool is_held;                    /* not ready until it is released */
    void (*done)(struct task *task); /* called once, on any thread, with no lock held */

    /* The result. */
    struct outcome outcome;
    struct error error; /* ERROR_NONE on success */

    /* The scheduler's own. */
    struct sched_client *client;
    unsigned blocker_count; /* earlier tasks of the client that must end first, plus one if held */
    bool running;
    TAILQ_ENTRY(task) client_link;

    /* The fair queue's own. */
    enum size_class size_class;
    uint64_t ready_ns;
    uint64_t begun_ns;
    TAILQ_ENTRY(task) queue_link;
    TAILQ_ENTRY(task) age_link;
};

/* The size of the task's input. Its outputs may be far shorter. */
static inline uint64_t task_bytes(const struct task *task)
{
    const struct job *job = &task->job;
    uint64_t size_bytes =
        job->keys.size_bytes + job->count * job->value_size_bytes + job->segments.size_bytes;

    for (unsigned i = JOB_ARRAY_COUNT; i < job_array_count(job); i++)
        size_bytes += job_array_at(job, i)->size_bytes;
    return size_bytes;
}

/* Time on one back end's lanes. The tasks of a batch divide their lane's time evenly. */
struct meter {
    unsigned running;
    unsigned lane_parts;
    uint64_t read_ns; /* when the two below were last brought up to date */
    uint64_t spent_ns;
    uint64_t vruntime_ns; /* that, plus time forfeited by being idle. The lowest goes next */
};

/* One client's ready tasks and time on one back end. */
struct client_queue {
    struct meter meter;
    struct task_list ready[SIZE_CLASS_COUNT];
    TAILQ_ENTRY(client_queue) link;
};

/* The same for one user. */
struct user_queue {
    struct meter meter;
    TAILQ_HEAD(, client_queue) client_queues; /* exactly those that have a task ready */
    uint64_t virtual_now_ns; /* the highest vruntime at which one of its clients was chosen */
    unsigned ready[SIZE_CLASS_COUNT];
    unsigned running[SIZE_CLASS_COUNT];
    uint64_t active_until_ns; /* it counts as running until then, between its jobs */
    bool is_listed;
    TAILQ_ENTRY(user_queue) link;
};

struct job_counts {
    uint64_t in_flight;
    uint64_t sorts;
};

struct sched_user {
    struct job_counts counts;
    struct user_queue user_queues[MAX_BACKENDS];
};

struct sched_client {
    struct sched_user *user;
    struct job_counts counts;
    struct task_list tasks; /* all that have not ended, in the order submitted */
    struct client_queue client_queues[MAX_BACKENDS];
    unsigned expected_device; /* see scheduler_expect() */
    uint64_t expected_bytes;
};
