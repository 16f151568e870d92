/*
 * A timeline that is shared with one client, counted by reference.
 *
 * Its signals go one way only. If both sides signalled it, the signal of a job that was cancelled
 * early could overtake one that the client's GPU has yet to make, which Vulkan forbids.
 *
 * Jobs may end in any order, but signalling a value says that all lower ones are reached too. So
 * each job queues a pending signal, which is made once that job and all earlier ones have ended.
 */
#pragma once

#include "daemon/gpu_export.h"
#include "daemon/server/quota.h"

/* Absent when semaphore is NULL. */
struct semaphore_point {
    struct semaphore *semaphore;
    uint64_t value;
};

/* A job's signal, which holds a reference until it is completed. All zero for none. */
struct pending_signal {
    struct semaphore_point point;
    TAILQ_ENTRY(pending_signal) link;
};

enum signaller {
    SIGNALLER_UNDECIDED,
    SIGNALLER_CLIENT,
    SIGNALLER_JOBS,
};

struct semaphore {
    unsigned device; /* its index */
    struct sharing *sharing;
    struct timeline *timeline;
    struct charge charge;
    _Atomic unsigned ref_count;
    enum signaller signaller; /* only its session uses this */

    pthread_mutex_t lock;
    uint64_t last_queued; /* the highest value that was ever queued */
    uint64_t signalled;
    TAILQ_HEAD(pending_signal_list, pending_signal) pending_signals; /* by rising value */

    /* The waiter's own. */
    TAILQ_HEAD(wait_list, semaphore_wait) waits; /* by rising value */
    LIST_ENTRY(semaphore) watch_link;
};

/* Slow. It has one reference. */
struct semaphore *semaphore_new(const struct backends *backends, unsigned device, struct user *user,
                                struct handout *handout, struct error *error);

/* Any thread may call these. */
void semaphore_ref(struct semaphore *semaphore);
void semaphore_unref(struct semaphore *semaphore);

/* The first job to name a semaphore settles who signals it. */
bool semaphore_assign(struct semaphore *semaphore, enum signaller signaller, struct error *error);

/* Refuses a value that does not rise, or rises too far. An absent point queues nothing. */
bool pending_signal_queue(struct pending_signal *pending, struct semaphore_point point,
                          struct error *error);

/* Any thread may call. Whatever the result, the signal is no longer pending. */
bool pending_signal_complete(struct pending_signal *pending, struct error *error);
