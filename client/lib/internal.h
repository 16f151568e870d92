/*
 * The structs behind the library's opaque types, and small helpers for all of its files.
 *
 * The files depend one way. local.mk lists them from the bottom up.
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

/* Starts the initializer of a protobuf message: Sortd__Wire__Top top = {WIRE(top), .count = 3}. */
#define WIRE(type) .base = PROTOBUF_C_MESSAGE_INIT(&sortd__wire__##type##__descriptor)

/* Points to a Request that lasts until the end of the block: WIRE_REQUEST(STOP, .stop = &stop). */
#define WIRE_REQUEST(KIND, ...)                                                             \
    (&(Sortd__Wire__Request){WIRE(request), .kind_case = SORTD__WIRE__REQUEST__KIND_##KIND, \
                             __VA_ARGS__})

enum {
    MESSAGE_BYTES = 512,
    MAX_NOTED_BUFFERS = 7,
    MAX_DEVICES = 64,
    UUID_BYTES = 16,
};

struct sortd_request {
    sortd_client *client;
    TAILQ_ENTRY(sortd_request) link;
    struct request_list *list; /* whichever of the client's three lists it is on */

    uint64_t id;
    uint64_t buffer_ids[MAX_NOTED_BUFFERS]; /* of the buffers that it uses, and then zeros */
    bool uses_more_buffers;                 /* than those, so it is taken to use all */
    bool abandoned;                         /* freed by its owner while in flight */

    Sortd__Wire__Reply *reply; /* once it has ended, unless the connection was lost first */
    int fd;                    /* that came with the reply, or NO_FD */
    sortd_done_fn *done;
    void *context;
};

TAILQ_HEAD(request_list, sortd_request);

/* The first member of each thing that the daemon holds for a client under an id. */
struct client_handle {
    sortd_client *client;
    LIST_ENTRY(client_handle) link;
    uint64_t connection; /* the one on which its id is valid; 0 until it has an id */
    uint64_t id;
    int device;            /* of a device buffer */
    sortd_export exported; /* its fd is NO_FD unless it can be exported */
};

LIST_HEAD(client_handle_list, client_handle);

struct sortd_buffer {
    struct client_handle handle;
    uint64_t size_bytes;
    char *data; /* NULL for a device buffer */
};

struct sortd_reservation {
    struct client_handle handle;
    sortd_buffer *staging; /* for its jobs' ordinary memory, or NULL */
};

struct sortd_semaphore {
    struct client_handle handle;
};

/* When a client's blocking calls stop waiting for the daemon. */
struct wait_limits {
    int timeout_ms;
    sortd_interrupt_fn *should_give_up;
    void *context;
    int64_t asked_us;   /* when should_give_up was last called */
    bool are_suspended; /* while giving up would leave the caller's array half written */

    int64_t busy_until_us; /* a wait polls until then before it sleeps; 0 if it does not */
};

struct sortd_client {
    int socket_fd;
    pid_t owner;         /* the process that connected */
    uint64_t connection; /* goes up by one at each connect */
    sortd_backend backend;

    int device_count;
    int device;                                    /* the caller's choice, or SORTD_ANY_DEVICE */
    uint8_t device_uuids[MAX_DEVICES][UUID_BYTES]; /* all zero where there is none */

    uint64_t last_request_id;
    struct request_list in_flight; /* oldest first */
    struct request_list due;       /* ended, and their callbacks have yet to run */
    struct request_list ended;

    int poll_fd; /* an epoll set of the socket and due_fd, made by sortd_client_fd() */
    int due_fd;  /* an eventfd that is set while a callback is due */
    bool due_fd_is_set;

    struct client_handle_list buffers;
    struct client_handle_list other_handles; /* reservations and semaphores */
    sortd_buffer *staging;                   /* kept between calls, for copying ordinary memory */
    unsigned copy_threads;

    struct wait_limits limits;
    sortd_error close_error; /* why either side chose to close the last connection, or OK */
    char close_reason[MESSAGE_BYTES / 2]; /* why it ended, in words, or "" */
    char message[MESSAGE_BYTES];
};

static inline bool is_given(const sortd_array *array)
{
    return array->buffer || array->memory;
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t div_round_up(uint64_t size, uint64_t unit)
{
    return size / unit + (size % unit != 0);
}
