/*
 * A job on its way through the scheduler, and the stream of one connection's jobs that it is part
 * of. The server owns both; between submission and `done`, the scheduler's lock guards them.
 */
#pragma once

#include <sys/queue.h>

#include "daemon/backend.h"

enum {
    BACKEND_KIND_COUNT = BACKEND_GPU + 1
};

TAILQ_HEAD(task_list, task);

struct route {
    enum backend_kind backend;
    bool may_use_cpu; /* if the GPU turns out to lack the memory */
};

struct task {
    /* Set by the submitter. */
    struct job job;
    struct route route; /* in the end, where it ran */
    uint64_t id;
    void (*done)(struct task *task); /* called once, on any thread, with no lock held */

    /* The result. */
    struct outcome outcome;
    struct error error; /* ERROR_NONE on success */

    /* The scheduler's own. */
    struct stream *stream;
    unsigned blocker_count; /* earlier tasks of the stream that must end first */
    bool running;
    TAILQ_ENTRY(task) stream_link;
    TAILQ_ENTRY(task) ready_link;
};

/* One stream's tasks that are ready for one back end. */
struct flow {
    struct task_list ready;
    TAILQ_ENTRY(flow) turn_link;
};

struct stream {
    struct task_list tasks; /* all that have not ended, in the order submitted */
    struct flow flows[BACKEND_KIND_COUNT];
};
