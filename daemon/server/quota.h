/*
 * What each user holds of the things that can run out, and how much more each may take.
 *
 * A user may hold three quarters of what the other users leave, so that however many are greedy,
 * some is left for the next. Root and the daemon's own user, who could as well stop it, may hold
 * all that is left. Whatever holds a resource has a charge as a field, and refunds it when freed.
 * Any thread may charge and refund; only the event loop adds users or walks their list.
 */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "daemon/host.h"
#include "daemon/sched/task.h"

enum quota {
    QUOTA_CONNECTIONS,
    QUOTA_BUFFERS,
    QUOTA_SHARED_BYTES,
    QUOTA_CPU_BYTES, /* reservations on the CPU, beside a GPU */
    QUOTA_JOBS,
    QUOTA_EXPORTS,      /* exported buffers and semaphores */
    QUOTA_DEVICE_BYTES, /* plus a device's index */
    QUOTA_COUNT = QUOTA_DEVICE_BYTES + MAX_DEVICES,
};

enum {
    QUOTA_JOB_BYTES = 1024 /* more than the record of a job takes */
};

struct quota_amounts {
    uint64_t of[QUOTA_COUNT];
};

/* It lasts as long as its table, so that its counters only ever grow. */
struct user {
    struct quota_table *quotas;
    uid_t uid;
    bool is_trusted; /* root, or the daemon's own */
    struct quota_amounts held;
    unsigned worker_count; /* its slow requests that are with the workers; the event loop's own */
    struct sched_user sched;
    struct user *next; /* in order of first connection */
};

struct quota_table {
    struct quota_amounts capacity;
    struct user *users;
    pthread_mutex_t lock; /* guards what is held, here and in each user */
    struct quota_amounts held;
};

/* All zero when it pays for nothing. */
struct charge {
    struct user *user;
    enum quota quota;
    uint64_t amount;
};

/* What a daemon can give out in all, on this host and with these back ends. */
struct quota_amounts quota_capacity(const struct host *host, const struct backends *backends);

void quota_table_init(struct quota_table *quotas, struct quota_amounts capacity);

/* Only once every charge is refunded, and the scheduler has gone. */
void quota_table_deinit(struct quota_table *quotas);

/* Finds the user, or adds one. */
struct user *quota_table_user(struct quota_table *quotas, uid_t uid, struct error *error);

/* By all users together. */
struct quota_amounts quota_table_held(struct quota_table *quotas);

struct quota_amounts user_held(struct user *user);

/* A refusal names the quota, and leaves the charge as it was. */
bool charge_take(struct charge *charge, struct user *user, enum quota quota, uint64_t amount,
                 struct error *error);

/* It may be called again. */
void charge_refund(struct charge *charge);
