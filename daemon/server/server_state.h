/*
 * What all connections share. The server owns it, and it outlives them. Fields that are not atomic
 * or constant belong to the event loop.
 */
#pragma once

#include <uv.h>

#include "daemon/sched/scheduler.h"
#include "daemon/server/busy_poll.h"
#include "daemon/server/handle_table.h"
#include "daemon/server/memory_trimmer.h"
#include "daemon/server/semaphore_waiter.h"

struct server_state {
    struct backends backends;
    struct scheduler *scheduler;
    struct semaphore_waiter *waiters[MAX_DEVICES]; /* NULL for one that has no semaphores */
    struct buffer_store *store;
    struct trimmer trimmer;
    struct busy_poll busy_poll;
    const char *socket_path;
    uint64_t started_ns;

    struct quota_table quotas;
    struct handle_counts handle_totals;
    TAILQ_HEAD(, session) sessions; /* the open ones, by rising number */
    uint64_t last_session_number;
    uint64_t client_count;
    _Atomic uint64_t requests_refused;

    _Atomic bool stopping;
    _Atomic bool device_lost;
    uv_async_t stop; /* any thread sends this, to have the server stop */
};
