/*
 * What all connections share. The server owns it, and it outlives them. Fields that are not atomic
 * or constant belong to the event loop.
 */
#pragma once

#include <uv.h>

#include "daemon/sched/scheduler.h"
#include "daemon/server/registry.h"
#include "daemon/server/sentry.h"
#include "daemon/server/trimmer.h"

struct service {
    struct backends backends;
    struct scheduler *scheduler;
    struct sentry *sentry; /* NULL where there can be no semaphores */
    struct store *store;
    struct trimmer trimmer;
    const char *socket_path;
    uint64_t started_ns;

    struct ledger ledger;
    struct holdings holdings;
    TAILQ_HEAD(, session) sessions; /* the open ones, by rising number */
    uint64_t last_session_number;
    uint64_t client_count;
    _Atomic uint64_t requests_refused;

    _Atomic bool stopping;
    _Atomic bool device_lost;
    uv_async_t stop; /* any thread sends this, to have the server stop */
};
