/* Bounds on one connection. Each is far above what an honest client brings. Users have quota.h. */
#pragma once

enum {
    /* At either of these, a connection's requests wait in its socket. None is refused. */
    LIMIT_JOBS_PER_CONNECTION = 1024,
    LIMIT_UNREAD_REPLY_BYTES = 1 << 20,

    /* Past this, a new buffer, reservation or semaphore is refused. */
    LIMIT_HOLDINGS_PER_CONNECTION = 4096,
};
