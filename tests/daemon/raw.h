/*
 * A client that speaks the protocol itself, so that it can say what the library never would. Calls
 * fail the test when they fail.
 */
#pragma once

#include "proto/packet.h"
#include "proto/sortd.pb-c.h"
#include "tests/support/harness.h"

/* Builds a message in place, as in MESSAGE(Array, array, .buffer_id = 1). */
#define MESSAGE(Type, type, ...)                                                         \
    (&(Sortd__Wire__##Type){PROTOBUF_C_MESSAGE_INIT(&sortd__wire__##type##__descriptor), \
                            __VA_ARGS__})
#define REQUEST(KIND, Type, type, ...)                                        \
    MESSAGE(Request, request, .kind_case = SORTD__WIRE__REQUEST__KIND_##KIND, \
            .type = MESSAGE(Type, type, __VA_ARGS__))

#define ARRAY(id, offset) MESSAGE(Array, array, .buffer_id = (id), .offset_bytes = (offset))
#define HELLO(number) REQUEST(HELLO, Hello, hello, .version = (number))
#define REGISTER(size) \
    REQUEST(REGISTER_BUFFER, RegisterBuffer, register_buffer, .size_bytes = (size))
#define CREATE(size) REQUEST(CREATE_BUFFER, CreateBuffer, create_buffer, .size_bytes = (size))
#define RELEASE(held_id) REQUEST(RELEASE, Release, release, .id = (held_id))
#define SORT(...) REQUEST(SORT, Sort, sort, __VA_ARGS__)
#define COPY(from, to, size) \
    REQUEST(COPY, Copy, copy, .source = (from), .target = (to), .size_bytes = (size))
#define RESERVE(sort) REQUEST(RESERVE, Reserve, reserve, .largest = (sort))
#define POINT(id, number) MESSAGE(Point, point, .semaphore_id = (id), .value = (number))
#define CANCEL(id) REQUEST(CANCEL, Cancel, cancel, .request_id = (id))
#define GET_STATUS() REQUEST(GET_STATUS, GetStatus, get_status, .cursor = 0)
#define STOP() REQUEST(STOP, Stop, stop, )

#define CODE(NAME) SORTD__WIRE__ERROR_CODE__ERROR_CODE_##NAME
#define TYPE(NAME) SORTD__WIRE__KEY_TYPE__KEY_TYPE_##NAME
#define ALGORITHM(NAME) SORTD__WIRE__ALGORITHM__ALGORITHM_##NAME
#define BACKEND(NAME) SORTD__WIRE__BACKEND__BACKEND_##NAME

/* Sorts u32 keys in place at the start of a buffer. */
#define IN_PLACE(id, key_count, ...)                                                       \
    MESSAGE(Sort, sort, .key_type = TYPE(U32), .count = (key_count), .keys = ARRAY(id, 0), \
            .keys_out = ARRAY(id, 0), __VA_ARGS__)
#define SORT_IN(...)                                                        \
    MESSAGE(Request, request, .kind_case = SORTD__WIRE__REQUEST__KIND_SORT, \
            .sort = IN_PLACE(__VA_ARGS__))

struct raw {
    int fd;
    uint64_t last_id;
    Sortd__Wire__Reply **replies; /* all that have arrived */
    size_t reply_count;
    struct raw_buffer *buffers;
};

/* A registered buffer of u32 keys, which its client frees. */
struct raw_buffer {
    uint64_t id;
    size_t count;
    uint32_t *keys;
    struct raw_buffer *next;
};

/* Starts mock-sortd, which mock_gpu.h describes. */
struct process *raw_start_mock(const char *const *arguments);

/* Only raw_connect() says hello. */
struct raw *raw_open(const char *socket_path);
struct raw *raw_connect(const char *socket_path);
void raw_close(struct raw *raw);

/* Each gives the request the next id, and returns that. */
uint64_t raw_send(struct raw *raw, Sortd__Wire__Request *request);
uint64_t raw_send_fd(struct raw *raw, Sortd__Wire__Request *request, int fd);

/* Waits for the reply with this id, which the client keeps. */
const Sortd__Wire__Reply *raw_wait(struct raw *raw, uint64_t id);
const Sortd__Wire__Reply *raw_wait_ok(struct raw *raw, uint64_t id);
void raw_wait_error(struct raw *raw, uint64_t id, Sortd__Wire__ErrorCode code, const char *words);

/* Waits for the daemon to say why it closes the connection, and to do so. */
void raw_wait_farewell(struct raw *raw, Sortd__Wire__ErrorCode code, const char *words);

/* Send, and wait. */
const Sortd__Wire__Reply *raw_call(struct raw *raw, Sortd__Wire__Request *request);
void raw_refused(struct raw *raw, Sortd__Wire__Request *request, Sortd__Wire__ErrorCode code,
                 const char *words);

uint64_t raw_subject_metric(struct raw *raw, const char *subject, const char *name);
uint64_t raw_metric(struct raw *raw, const char *name);
void raw_await_metric(struct raw *raw, const char *name, uint64_t value);

int raw_memfd(uint64_t size_bytes, int seals);

/* How many mappings of such memfds the daemon has. */
unsigned raw_mapped_buffer_count(const struct process *sortd);

/* The keys count down from `count` to 1, so sorted they count up. */
struct raw_buffer *raw_buffer_new(struct raw *raw, size_t count);
struct raw_buffer *raw_buffer_from_memfd(struct raw *raw, int memfd, size_t count);
void raw_buffer_check_untouched(const struct raw_buffer *buffer);
void raw_buffer_check_sorted(const struct raw_buffer *buffer);

/* Asserts that the daemon still sorts rightly for this client. */
void raw_check_sorts(struct raw *raw);

/* Sends a sort that the mock GPU holds, and later lets it end with the buffer sorted. */
uint64_t raw_hold(struct raw *raw, struct raw_buffer *buffer);
void raw_let_go(struct raw_buffer *buffer);
