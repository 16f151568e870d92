/* Bounds on what clients may hold. Each is far above what an honest client brings. */
#pragma once

enum {
    /* At either of these, a connection's requests wait in its socket. None is refused. */
    LIMIT_JOBS_PER_CONNECTION = 1024,
    LIMIT_UNREAD_REPLY_BYTES = 1 << 20,

    /* Past these, a new buffer is refused. A process gets 65,530 mappings by default. */
    LIMIT_BUFFERS_PER_CONNECTION = 4096,
    LIMIT_BUFFERS = 32768,
};
