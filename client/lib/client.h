/*
 * The library's private view of its handles.
 *
 * A function that can fail returns a sortd_error, having set the client's message with fail().
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "client/lib/sortd.h"
#include "proto/sortd.pb-c.h"

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)

#define NO_FD (-1)

enum {
    MESSAGE_BYTES = 512,
    MOST_COPY_THREADS = 64,
    MOST_REQUEST_BUFFERS = 7,
    MOST_STRUCT_BYTES = 4096, /* a larger struct_size was never set */
};

struct sortd_request {
    sortd_client *client;
    TAILQ_ENTRY(sortd_request) link;
    struct request_list *list; /* one of the client's three */

    uint64_t id;
    uint64_t buffer_ids[MOST_REQUEST_BUFFERS];
    bool abandoned; /* freed by its owner while in flight */

    Sortd__Wire__Reply *reply; /* once it has ended, unless the connection was lost first */
    int fd;                    /* that came with the reply, or NO_FD */
    sortd_done_fn *done;
    void *context;
};

TAILQ_HEAD(request_list, sortd_request);

struct handle {
    sortd_client *client;
    uint64_t connection; /* the one on which its id is valid; 0 until it has one */
    uint64_t id;
    sortd_export exported; /* its fd is NO_FD unless it can be exported */
};

struct sortd_buffer {
    struct handle handle;
    LIST_ENTRY(sortd_buffer) link;
    uint64_t size_bytes;
    char *data; /* NULL for a device buffer */
};

struct sortd_reservation {
    struct handle handle;
    LIST_ENTRY(sortd_reservation) link;
    sortd_buffer *room; /* for its jobs' ordinary memory, or NULL */
};

struct sortd_semaphore {
    struct handle handle;
    LIST_ENTRY(sortd_semaphore) link;
};

/* How long a client's blocking calls wait for the daemon. */
struct patience {
    int timeout_ms;
    sortd_interrupt_fn *should_give_up;
    void *context;
    int64_t asked_us;
    bool is_committed; /* giving up now would leave the caller's array half written */
};

struct sortd_client {
    int socket_fd;
    pid_t owner;         /* the process that connected */
    uint64_t connection; /* counts them */
    sortd_backend backend;

    uint64_t last_request_id;
    struct request_list in_flight; /* oldest first */
    struct request_list due;       /* ended, and their callbacks have yet to run */
    struct request_list ended;

    /* Made on demand: an epoll set of the socket and of an eventfd that is set while any is due. */
    int poll_fd;
    int due_fd;
    bool due_fd_is_set;

    LIST_HEAD(, sortd_buffer) buffers;
    LIST_HEAD(, sortd_reservation) reservations;
    LIST_HEAD(, sortd_semaphore) semaphores;
    sortd_buffer *stage; /* kept for moving ordinary memory */
    unsigned copy_threads;

    struct patience patience;
    sortd_error farewell;         /* either side's reason for closing the connection, or OK */
    char loss[MESSAGE_BYTES / 2]; /* why the last connection ended, or "" */
    char message[MESSAGE_BYTES];
};

/* The format may use %m. */
__attribute__((format(printf, 2, 3))) void client_explain(sortd_client *client, const char *format,
                                                          ...);

/* Sets the message and is the error, for `return fail(...)`. A macro, so analysers see that. */
#define fail(client, error, ...) (client_explain(client, __VA_ARGS__), (error))

/* Why a system call failed, going by errno. */
sortd_error system_error(void);

/* A public struct's size in the version whose last field was this one. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof((type *)0)->field)

/* For a failure after the first byte was written, when "untouched" can no longer be promised. */
static inline sortd_error past_refusing(sortd_error error)
{
    return sortd_error_is_refusal(error) ? SORTD_E_FAILED : error;
}

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t units_in(uint64_t size, uint64_t unit)
{
    return size / unit + (size % unit != 0);
}
