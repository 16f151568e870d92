/*
 * Replies that a healthy daemon of this version seldom or never gives. A relay thread stands
 * between the client and a real daemon, and answers some requests itself.
 */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/endpoint.h"
#include "proto/packet.h"
#include "proto/sortd.pb-c.h"
#include "tests/lib/fixture.h"

#define KIND(name) SORTD__WIRE__REQUEST__KIND_##name
#define CODE(name) SORTD__WIRE__ERROR_CODE__ERROR_CODE_##name

#define LARGE_COUNT (4 * MIB + 1)

/* True if it has dealt with the request. */
typedef bool intercept_fn(const Sortd__Wire__Request *request);

static struct {
    pthread_t thread;
    int listener_fd, client_fd, server_fd;
    intercept_fn *intercept;
    int variant;
    atomic_uint seen[KIND(STOP) + 1];
} relay;

static bool answer(uint64_t id, Sortd__Wire__Reply__KindCase kind, void *content)
{
    Sortd__Wire__Reply reply = SORTD__WIRE__REPLY__INIT;

    reply.id = id;
    reply.kind_case = kind;
    reply.error = content; /* every kind's pointer lies here */
    packet_send(relay.client_fd, &reply.base, PACKET_NO_FD, 0);
    return true;
}

static bool refuse(uint64_t id, int code)
{
    Sortd__Wire__Error error = SORTD__WIRE__ERROR__INIT;

    error.code = code;
    error.message = "the relay says no";
    return answer(id, SORTD__WIRE__REPLY__KIND_ERROR, &error);
}

static bool relay_packet(int from_fd, int to_fd)
{
    struct packet packet;
    bool intercepted = false;

    if (packet_receive(from_fd, 0, &packet))
        return false;
    if (from_fd == relay.client_fd) {
        Sortd__Wire__Request *request =
            sortd__wire__request__unpack(NULL, packet.size_bytes, packet.bytes);

        relay.seen[request->kind_case]++;
        intercepted = relay.intercept && relay.intercept(request);
        sortd__wire__request__free_unpacked(request, NULL);
    }
    if (!intercepted)
        packet_send_bytes(to_fd, packet.bytes, packet.size_bytes,
                          packet.fd_count ? packet.fds[0] : PACKET_NO_FD, 0);
    packet_close_fds(&packet);
    return true;
}

static void *relay_main(void *unused)
{
    relay.client_fd = accept(relay.listener_fd, NULL, NULL);

    struct pollfd ends[] = {{relay.client_fd, POLLIN, 0}, {relay.server_fd, POLLIN, 0}};
    while (poll(ends, 2, -1) > 0) {
        bool from = ends[1].revents;

        if (!relay_packet(ends[from].fd, ends[!from].fd))
            break;
    }
    close(relay.client_fd);
    return unused;
}

/* Replaces the fixture's client by one that goes through the relay. */
static sortd_error relay_connect(intercept_fn *intercept, int variant)
{
    struct endpoint endpoint;
    char path[64];

    ck_assert_int_eq(endpoint_init(&endpoint, server->socket_path), 0);
    ck_assert_int_eq(endpoint_connect(&endpoint, &relay.server_fd), 0);
    snprintf(path, sizeof path, "%s/relay", server->folder);
    ck_assert_int_eq(endpoint_init(&endpoint, path), 0);
    relay.listener_fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    ck_assert_int_eq(
        bind(relay.listener_fd, (struct sockaddr *)&endpoint.address, sizeof endpoint.address), 0);
    ck_assert_int_eq(listen(relay.listener_fd, 1), 0);

    relay.intercept = intercept;
    relay.variant = variant;
    ck_assert_int_eq(pthread_create(&relay.thread, NULL, relay_main, NULL), 0);
    sortd_client_free(client);
    client = sortd_client_new();
    return sortd_connect(client, path);
}

static void relay_stop(void)
{
    sortd_client_free(client);
    client = NULL;
    pthread_join(relay.thread, NULL);
    close(relay.listener_fd);
    close(relay.server_fd);
}

START_TEST(test_a_warm_small_job_is_one_request)
{
    assert_ok(client, relay_connect(NULL, 0));
    for (int i = 0; i < 10; i++)
        assert_sorts(client, 1000 - i);
    ck_assert_uint_eq(relay.seen[KIND(SORT)], 10);
    ck_assert_uint_eq(relay.seen[KIND(REGISTER_BUFFER)], 1);
    ck_assert_uint_eq(relay.seen[KIND(COPY)] + relay.seen[KIND(CREATE_BUFFER)], 0);
}
END_TEST

static bool refuse_the_first_of_a_kind(const Sortd__Wire__Request *request)
{
    return (int)request->kind_case == relay.variant && relay.seen[relay.variant] == 1 &&
           refuse(request->id, CODE(NO_MEMORY));
}

START_TEST(test_a_full_device_falls_back_on_shared_memory)
{
    const int kinds[] = {KIND(CREATE_BUFFER), KIND(SORT)};

    assert_ok(client, relay_connect(refuse_the_first_of_a_kind, kinds[_i]));
    assert_sorts(client, LARGE_COUNT);
    ck_assert_uint_eq(relay.seen[KIND(CREATE_BUFFER)], 1);
    ck_assert_uint_eq(client_metric(client, "buffers"), _i);
}
END_TEST

/* The third copy before the sort, or after it. */
static bool refuse_a_copy(const Sortd__Wire__Request *request)
{
    static unsigned copies;

    return request->kind_case == KIND(COPY) && (int)relay.seen[KIND(SORT)] == relay.variant &&
           ++copies == 3 && refuse(request->id, CODE(STOPPING));
}

START_TEST(test_a_refusal_means_untouched)
{
    uint64_t *keys = keys_new(LARGE_COUNT, 1), *original = keys_new(LARGE_COUNT, 1);

    assert_ok(client, relay_connect(refuse_a_copy, _i));
    assert_fails(sortd_sort(client, SORTD_U64, keys, LARGE_COUNT),
                 _i ? SORTD_E_FAILED : SORTD_E_STOPPING, "the relay says no");
    ck_assert(_i || memcmp(keys, original, LARGE_COUNT * sizeof *keys) == 0);
    assert_sorts(client, 100);
    free(keys);
    free(original);
}
END_TEST

static bool spoil_the_hello(const Sortd__Wire__Request *request)
{
    Sortd__Wire__Welcome welcome = SORTD__WIRE__WELCOME__INIT;

    welcome.version = PROTOCOL_VERSION + 1;
    switch (relay.variant) {
    case SORTD_E_UNSUPPORTED:
        return answer(request->id, SORTD__WIRE__REPLY__KIND_WELCOME, &welcome);
    case SORTD_E_LIMIT:
        return refuse(0, CODE(LIMIT));
    case SORTD_E_DENIED:
        return refuse(request->id, CODE(DENIED));
    case SORTD_E_FAILED:
        return answer(request->id, SORTD__WIRE__REPLY__KIND__NOT_SET, NULL);
    default:
        return shutdown(relay.client_fd, SHUT_RDWR) == 0;
    }
}

START_TEST(test_a_failed_greeting)
{
    const sortd_error errors[] = {SORTD_E_UNSUPPORTED, SORTD_E_LIMIT, SORTD_E_DENIED,
                                  SORTD_E_FAILED, SORTD_E_NO_DAEMON};

    assert_result(client, relay_connect(spoil_the_hello, errors[_i]), errors[_i]);
    ck_assert_int_eq(sortd_client_backend(client), SORTD_BACKEND_NONE);
    assert_ok(client, sortd_connect(client, server->socket_path));
}
END_TEST

static bool spoil_the_sort(const Sortd__Wire__Request *request)
{
    if (request->kind_case != KIND(SORT))
        return false;
    if (relay.variant == 0)
        return refuse(request->id, 77);
    if (relay.variant == 1)
        return refuse(0, CODE(STOPPING));
    return packet_send_bytes(relay.client_fd, "\xff\xff", 2, relay.listener_fd, 0) == 0;
}

START_TEST(test_a_strange_reply)
{
    const char *const messages[] = {"says no", "says no", "decoded"};

    assert_ok(client, relay_connect(spoil_the_sort, _i));
    assert_fails(sortd_sort(client, SORTD_U32, NULL, 0), _i ? SORTD_E_DISCONNECTED : SORTD_E_FAILED,
                 messages[_i]);
}
END_TEST

/* Three pages, each with a metric of an unknown kind and then a gauge that holds the cursor. */
static bool page_the_status(const Sortd__Wire__Request *request)
{
    Sortd__Wire__Metric unknown = SORTD__WIRE__METRIC__INIT, gauge = SORTD__WIRE__METRIC__INIT;
    Sortd__Wire__Status status = SORTD__WIRE__STATUS__INIT;

    if (request->kind_case != KIND(GET_STATUS))
        return false;
    gauge.value_case = SORTD__WIRE__METRIC__VALUE_GAUGE;
    gauge.gauge = request->get_status->cursor;
    status.metrics = (Sortd__Wire__Metric *[]){&unknown, &gauge};
    status.n_metrics = 2;
    status.next_cursor = (gauge.gauge + 1) % 3;
    return answer(request->id, SORTD__WIRE__REPLY__KIND_STATUS, &status);
}

START_TEST(test_a_status_in_pages)
{
    sortd_status *status;

    assert_ok(client, relay_connect(page_the_status, 0));
    assert_ok(client, sortd_status_new(client, &status));
    for (size_t i = 0; i < 3; i++)
        ck_assert_uint_eq(sortd_status_metric(status, i)->number, i);
    ck_assert_ptr_null(sortd_status_metric(status, 3));
    sortd_status_free(status);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("library replies");
    TCase *tcase = fixture_case(suite, "replies");

    tcase_add_checked_fixture(tcase, NULL, relay_stop);
    tcase_add_test(tcase, test_a_warm_small_job_is_one_request);
    tcase_add_loop_test(tcase, test_a_full_device_falls_back_on_shared_memory, 0, 2);
    tcase_add_loop_test(tcase, test_a_refusal_means_untouched, 0, 2);
    tcase_add_loop_test(tcase, test_a_failed_greeting, 0, 5);
    tcase_add_loop_test(tcase, test_a_strange_reply, 0, 3);
    tcase_add_test(tcase, test_a_status_in_pages);
    return harness_run(suite);
}
