#include "tests/daemon/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/endpoint.h"
#include "tests/daemon/mock_gpu.h"

enum {
    POLL_US = 1000
};

struct process *raw_start_mock(const char *const *arguments)
{
    const char *mock = getenv("MOCK_SORTD");

    ck_assert_msg(mock, "set MOCK_SORTD to the mock daemon's path");
    setenv("SORTD", mock, true);
    return harness_start(arguments, NULL);
}

struct raw *raw_open(const char *socket_path)
{
    struct raw *raw = calloc(1, sizeof *raw);
    struct endpoint endpoint;

    ck_assert_ptr_nonnull(raw);
    ck_assert_msg(!endpoint_init(&endpoint, socket_path) && !endpoint_connect(&endpoint, &raw->fd),
                  "%s", endpoint.problem);
    return raw;
}

struct raw *raw_connect(const char *socket_path)
{
    struct raw *raw = raw_open(socket_path);

    raw_call(raw, HELLO(PROTOCOL_VERSION));
    return raw;
}

void raw_close(struct raw *raw)
{
    while (raw->buffers) {
        struct raw_buffer *buffer = raw->buffers;

        raw->buffers = buffer->next;
        munmap(buffer->keys, buffer->count * sizeof *buffer->keys);
        free(buffer);
    }
    for (size_t i = 0; i < raw->reply_count; i++)
        sortd__wire__reply__free_unpacked(raw->replies[i], NULL);
    free(raw->replies);
    if (raw->fd >= 0)
        close(raw->fd);
    free(raw);
}

uint64_t raw_send_fd(struct raw *raw, Sortd__Wire__Request *request, int fd)
{
    request->id = ++raw->last_id;
    ck_assert_int_eq(packet_send(raw->fd, &request->base, fd, 0), 0);
    return request->id;
}

uint64_t raw_send(struct raw *raw, Sortd__Wire__Request *request)
{
    return raw_send_fd(raw, request, PACKET_NO_FD);
}

static const Sortd__Wire__Reply *receive(struct raw *raw)
{
    struct packet packet;

    ck_assert_int_eq(packet_receive(raw->fd, 0, &packet), 0);
    ck_assert_uint_eq(packet.fd_count, 0);

    Sortd__Wire__Reply *reply = sortd__wire__reply__unpack(NULL, packet.size_bytes, packet.bytes);

    raw->replies = reallocarray(raw->replies, raw->reply_count + 1, sizeof(Sortd__Wire__Reply *));
    ck_assert(reply && raw->replies);
    raw->replies[raw->reply_count++] = reply;
    return reply;
}

const Sortd__Wire__Reply *raw_wait(struct raw *raw, uint64_t id)
{
    for (size_t i = 0; i < raw->reply_count; i++)
        if (raw->replies[i]->id == id)
            return raw->replies[i];
    for (;;) {
        const Sortd__Wire__Reply *reply = receive(raw);

        if (reply->id == id)
            return reply;
    }
}

const Sortd__Wire__Reply *raw_wait_ok(struct raw *raw, uint64_t id)
{
    const Sortd__Wire__Reply *reply = raw_wait(raw, id);

    if (reply->kind_case == SORTD__WIRE__REPLY__KIND_ERROR)
        ck_abort_msg("request %" PRIu64 " failed: %s", id, reply->error->message);
    return reply;
}

void raw_wait_error(struct raw *raw, uint64_t id, Sortd__Wire__ErrorCode code, const char *words)
{
    const Sortd__Wire__Reply *reply = raw_wait(raw, id);

    ck_assert_msg(reply->kind_case == SORTD__WIRE__REPLY__KIND_ERROR, "no error about '%s'", words);
    ck_assert_msg(reply->error->code == code && strstr(reply->error->message, words),
                  "expected error %d about '%s', but got %d: %s", code, words, reply->error->code,
                  reply->error->message);
}

void raw_wait_farewell(struct raw *raw, Sortd__Wire__ErrorCode code, const char *words)
{
    struct packet packet;

    raw_wait_error(raw, 0, code, words);
    ck_assert_int_eq(packet_receive(raw->fd, 0, &packet), EPIPE);
}

const Sortd__Wire__Reply *raw_call(struct raw *raw, Sortd__Wire__Request *request)
{
    return raw_wait_ok(raw, raw_send(raw, request));
}

void raw_refused(struct raw *raw, Sortd__Wire__Request *request, Sortd__Wire__ErrorCode code,
                 const char *words)
{
    raw_wait_error(raw, raw_send(raw, request), code, words);
}

uint64_t raw_subject_metric(struct raw *raw, const char *subject, const char *name)
{
    Sortd__Wire__Request *request = GET_STATUS();

    do {
        const Sortd__Wire__Status *status = raw_call(raw, request)->status;

        for (size_t i = 0; i < status->n_metrics; i++) {
            const Sortd__Wire__Metric *metric = status->metrics[i];

            if (strcmp(metric->name, name) == 0 && strcmp(metric->subject, subject) == 0)
                return metric->value_case == SORTD__WIRE__METRIC__VALUE_GAUGE ? metric->gauge
                                                                              : metric->counter;
        }
        request->get_status->cursor = status->next_cursor;
    } while (request->get_status->cursor);
    ck_abort_msg("the status has no %s", name);
    return 0;
}

uint64_t raw_metric(struct raw *raw, const char *name)
{
    return raw_subject_metric(raw, "", name);
}

void raw_await_metric(struct raw *raw, const char *name, uint64_t value)
{
    for (unsigned delay_us = POLL_US; raw_metric(raw, name) != value; delay_us += POLL_US)
        usleep(delay_us);
}

int raw_memfd(uint64_t size_bytes, int seals)
{
    int memfd = memfd_create("sortd-test", MFD_CLOEXEC | MFD_ALLOW_SEALING);

    ck_assert_int_ge(memfd, 0);
    ck_assert_int_eq(ftruncate(memfd, (off_t)size_bytes), 0);
    ck_assert_int_eq(fcntl(memfd, F_ADD_SEALS, seals), 0);
    return memfd;
}

unsigned raw_mapped_buffer_count(const struct process *sortd)
{
    char line[512];
    unsigned count = 0;

    snprintf(line, sizeof line, "/proc/%d/maps", sortd->pid);
    FILE *maps = fopen(line, "re");

    ck_assert_ptr_nonnull(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, "memfd:sortd-test") != NULL;
    fclose(maps);
    return count;
}

struct raw_buffer *raw_buffer_from_memfd(struct raw *raw, int memfd, size_t count)
{
    struct raw_buffer *buffer = malloc(sizeof *buffer);
    size_t size_bytes = count * sizeof *buffer->keys;

    ck_assert_ptr_nonnull(buffer);
    *buffer = (struct raw_buffer){.count = count, .next = raw->buffers};
    raw->buffers = buffer;
    buffer->keys = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    ck_assert_ptr_ne(buffer->keys, MAP_FAILED);
    for (size_t i = 0; i < count; i++)
        buffer->keys[i] = (uint32_t)(count - i);
    buffer->id = raw_wait_ok(raw, raw_send_fd(raw, REGISTER(size_bytes), memfd))->buffer->id;
    return buffer;
}

struct raw_buffer *raw_buffer_new(struct raw *raw, size_t count)
{
    int memfd = raw_memfd(count * sizeof(uint32_t), F_SEAL_SHRINK);
    struct raw_buffer *buffer = raw_buffer_from_memfd(raw, memfd, count);

    close(memfd);
    return buffer;
}

static void check_keys(const struct raw_buffer *buffer, bool ascending)
{
    for (size_t i = 0; i < buffer->count; i++)
        if (buffer->keys[i] != (ascending ? i + 1 : buffer->count - i))
            ck_abort_msg("key %zu of %zu is %u", i, buffer->count, buffer->keys[i]);
}

void raw_buffer_check_untouched(const struct raw_buffer *buffer)
{
    check_keys(buffer, false);
}

void raw_buffer_check_sorted(const struct raw_buffer *buffer)
{
    check_keys(buffer, true);
}

void raw_check_sorts(struct raw *raw)
{
    struct raw_buffer *buffer = raw_buffer_new(raw, 1000);

    raw_call(raw, SORT_IN(buffer->id, buffer->count));
    raw_buffer_check_sorted(buffer);
    raw_call(raw, RELEASE(buffer->id));
}

uint64_t raw_hold(struct raw *raw, struct raw_buffer *buffer)
{
    buffer->keys[0] = MOCK_HOLD;
    return raw_send(raw, SORT_IN(buffer->id, buffer->count, .algorithm = ALGORITHM(ONESWEEP)));
}

void raw_let_go(struct raw_buffer *buffer)
{
    buffer->keys[0] = (uint32_t)buffer->count;
}
