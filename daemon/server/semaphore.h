/*
 * A timeline that is shared with one client, counted by reference.
 *
 * Its signals go one way only. If both sides signalled it, the signal of a job that was cancelled
 * early could overtake one that the client's GPU has yet to make, which Vulkan forbids.
 *
 * Jobs may end in any order, but a value tells that all lower ones are reached. So each job makes a
 * promise, and a value is signalled once its own promise and all earlier ones are kept.
 */
#pragma once

#include "daemon/server/quota.h"
#include "daemon/sharing.h"

/* Absent when semaphore is NULL. */
struct point {
    struct semaphore *semaphore;
    uint64_t value;
};

/* It holds a reference from being made to being kept. All zero when it promises nothing. */
struct promise {
    struct point point;
    TAILQ_ENTRY(promise) link;
};

enum signaller {
    SIGNALLER_UNDECIDED,
    SIGNALLER_CLIENT,
    SIGNALLER_JOBS,
};

struct semaphore {
    struct sharing *sharing;
    struct timeline *timeline;
    struct charge charge;
    _Atomic unsigned ref_count;
    enum signaller signaller; /* only its session uses this */

    pthread_mutex_t lock;
    uint64_t promised;
    uint64_t signalled;
    TAILQ_HEAD(promise_list, promise) promises; /* by rising value */

    /* The sentry's own. */
    TAILQ_HEAD(vigil_list, vigil) vigils; /* by rising value */
    LIST_ENTRY(semaphore) watch_link;
};

/* Slow. It has one reference. `sharing` may be NULL. */
struct semaphore *semaphore_new(struct sharing *sharing, struct user *user, struct handout *handout,
                                struct error *error);

/* Any thread may call these. */
void semaphore_ref(struct semaphore *semaphore);
void semaphore_unref(struct semaphore *semaphore);

/* The first job to name a semaphore settles who signals it. */
bool semaphore_assign(struct semaphore *semaphore, enum signaller signaller, struct error *error);

/* Refuses a value that does not rise, or rises too far. An absent point promises nothing. */
bool promise_make(struct promise *promise, struct point point, struct error *error);

/* Any thread may call. Whatever the result, the promise is over. */
bool promise_keep(struct promise *promise, struct error *error);
