/* Requests in flight: waiting, cancelling, freeing, and serving an event loop. */
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

#include "tests/lib/fixture.h"

#define COUNT 1000

static sortd_buffer *small_buffer(void)
{
    return client_buffer(client, SORTD_BUFFER_SHARED, COUNT * sizeof(uint64_t));
}

static bool is_readable(int timeout_ms)
{
    struct pollfd ready = {.fd = sortd_client_fd(client), .events = POLLIN};

    return poll(&ready, 1, timeout_ms) == 1;
}

START_TEST(test_a_timeout_leaves_it_in_flight)
{
    sortd_buffer *buffer = small_buffer();

    server_pause();
    sortd_request *request = submit_sort(buffer, 1);
    uint64_t start_ns = now_ns();
    assert_result(client, sortd_request_wait(request, 0, NULL), SORTD_E_TIMEOUT);
    assert_result(client, sortd_request_wait(request, 20, NULL), SORTD_E_TIMEOUT);
    ck_assert_uint_ge(now_ns() - start_ns, 20000000);

    server_resume();
    assert_ok(client, sortd_request_wait(request, INT32_MAX, NULL));
    assert_ok(client, sortd_request_wait(request, 0, NULL));
    assert_sorted(sortd_buffer_data(buffer), COUNT, 1);
}
END_TEST

static volatile sig_atomic_t ticks;

/* The daemon goes on at the tenth tick after `ticks` is set to 1. */
static void on_tick(int number)
{
    (void)number;
    if (ticks > 0 && ++ticks == 10)
        kill(server->pid, SIGCONT);
}

START_TEST(test_only_a_wait_is_interrupted)
{
    sortd_buffer *buffer = small_buffer();
    struct itimerval often = {{0, 2000}, {0, 2000}};

    server_pause();
    sortd_request *request = submit_sort(buffer, 1);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    sortd_error timed = sortd_request_wait(request, INT32_MAX, NULL);
    sortd_error endless = sortd_request_wait(request, SORTD_FOREVER, NULL);
    ticks = 1;
    sortd_error sorted = sortd_sort(client, SORTD_U32, NULL, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    ck_assert_int_eq(timed, SORTD_E_INTERRUPTED);
    ck_assert_int_eq(endless, SORTD_E_INTERRUPTED);
    ck_assert_int_eq(sorted, SORTD_OK);
    assert_ok(client, sortd_request_wait(request, SORTD_FOREVER, NULL));
}
END_TEST

START_TEST(test_the_verdict_comes_from_the_wait)
{
    sortd_buffer *buffer = small_buffer();
    sortd_job job = {sizeof job, SORTD_U64, COUNT + 1, .keys.memory = &job};
    sortd_request *request = NULL;

    assert_fails(sortd_submit(client, &job, &request), SORTD_E_INVALID, "sortd_run()");
    ck_assert_ptr_null(request);
    job.keys = (sortd_array){.buffer = buffer};
    assert_ok(client, sortd_submit(client, &job, &request));
    for (int i = 0; i < 2; i++) {
        assert_fails(sortd_request_wait(request, SORTD_FOREVER, NULL), SORTD_E_INVALID, "keys");
        assert_result(client, sortd_sort(client, 0, NULL, 0), SORTD_E_INVALID);
    }
}
END_TEST

START_TEST(test_a_chain_survives_its_buffers_and_requests)
{
    sortd_array from = {.buffer = small_buffer()}, to = {.buffer = small_buffer()};
    sortd_array device = {.buffer = client_buffer(client, SORTD_BUFFER_DEVICE, MIB)};
    sortd_request *first, *last;

    server_pause();
    sortd_request_free(submit_sort(from.buffer, 1));
    assert_ok(client,
              sortd_submit_copy(client, &device, &from, sortd_buffer_size(to.buffer), &first));
    assert_ok(client, sortd_submit_copy(client, &to, &device, sortd_buffer_size(to.buffer), &last));
    sortd_request_free(first);
    sortd_buffer_free(from.buffer);
    sortd_buffer_free(device.buffer);
    server_resume();

    assert_ok(client, sortd_request_wait(last, SORTD_FOREVER, NULL));
    assert_sorted(sortd_buffer_data(to.buffer), COUNT, 1);
    ck_assert_uint_eq(client_metric(client, "buffers"), 1);
}
END_TEST

START_TEST(test_a_cancelled_job_is_untouched_or_complete)
{
    sortd_buffer *input = client_buffer(client, SORTD_BUFFER_SHARED, 16 * MIB);
    sortd_buffer *output = client_buffer(client, SORTD_BUFFER_SHARED, 16 * MIB);
    sortd_job job = {sizeof job, SORTD_U64, 2 * MIB, .keys.buffer = input,
                     .keys_out.buffer = output};
    const char *bytes = sortd_buffer_data(output);
    sortd_request *second;

    server_pause();
    sortd_request *first = submit_sort(input, 1);
    assert_ok(client, sortd_submit(client, &job, &second));
    assert_ok(client, sortd_request_cancel(second));
    server_resume();

    sortd_error result = sortd_request_wait(second, SORTD_FOREVER, NULL);
    if (result == SORTD_OK)
        assert_sorted(bytes, job.count, 1);
    else
        ck_assert(result == SORTD_E_CANCELLED && !bytes[0] &&
                  memcmp(bytes, bytes + 1, 16 * MIB - 1) == 0);
    assert_ok(client, sortd_request_wait(first, SORTD_FOREVER, NULL));
    assert_ok(client, sortd_request_cancel(first));
    assert_ok(client, sortd_request_wait(first, 0, NULL));
}
END_TEST

/* Far more than fit in the socket, in either direction. */
START_TEST(test_thousands_without_reading)
{
    enum {
        REQUESTS = 20000
    };
    sortd_buffer *buffer = client_buffer(client, SORTD_BUFFER_SHARED, REQUESTS * sizeof(uint64_t));
    uint32_t *keys = sortd_buffer_data(buffer);
    static sortd_request *requests[REQUESTS];
    size_t failures = 0;

    for (size_t i = 0; i < REQUESTS; i++) {
        sortd_job job = {sizeof job, SORTD_U32, 2, .keys = {buffer, 8 * i, NULL}};

        keys[2 * i] = 1;
        failures += sortd_submit(client, &job, &requests[i]) != SORTD_OK;
    }
    ck_assert_uint_eq(failures, 0);
    for (size_t i = REQUESTS; i-- > 0;)
        failures += sortd_request_wait(requests[i], SORTD_FOREVER, NULL) || keys[2 * i + 1] != 1;
    ck_assert_uint_eq(failures, 0);
}
END_TEST

/* Callbacks ----------------------------------------------------------------------------------- */

struct callback_log {
    unsigned calls;
    sortd_error result;
    sortd_request *victim; /* to free */
    sortd_buffer *again;   /* to sort once more */
};

static void on_done(void *context, sortd_request *request, sortd_error result)
{
    struct callback_log *seen = context;

    seen->calls++;
    seen->result = result;
    sortd_request_free(request);
    sortd_request_free(seen->victim);
    if (seen->again) {
        sortd_request *next = submit_sort(seen->again, seen->calls);

        sortd_request_on_done(next, on_done, seen);
        assert_ok(client, sortd_request_wait(next, SORTD_FOREVER, NULL));
    }
}

/* The reply is taken in by dispatch, by another call, or before there is a callback at all. */
START_TEST(test_readable_whenever_a_callback_is_due)
{
    sortd_request *request = submit_sort(small_buffer(), 1);
    struct callback_log seen = {.result = SORTD_E_FAILED};

    if (_i % 2)
        sortd_client_fd(client);
    if (_i / 2 == 2)
        assert_ok(client, sortd_request_wait(request, SORTD_FOREVER, NULL));
    sortd_request_on_done(request, on_done, &seen);
    if (_i / 2 == 1)
        assert_ok(client, sortd_request_wait(request, SORTD_FOREVER, NULL));

    ck_assert(is_readable(-1) && seen.calls == 0);
    assert_ok(client, sortd_client_dispatch(client));
    ck_assert(!is_readable(0));
    assert_ok(client, sortd_client_dispatch(client));
    ck_assert(seen.calls == 1 && seen.result == SORTD_OK);
}
END_TEST

START_TEST(test_a_freed_request_calls_nothing)
{
    sortd_request *first = submit_sort(small_buffer(), 1), *second = submit_sort(small_buffer(), 2);
    struct callback_log killer = {.victim = second}, silent = {0};

    assert_ok(client, sortd_request_wait(first, SORTD_FOREVER, NULL));
    assert_ok(client, sortd_request_wait(second, SORTD_FOREVER, NULL));
    sortd_request_on_done(first, on_done, &killer);
    sortd_request_on_done(second, on_done, &silent);
    assert_ok(client, sortd_client_dispatch(client));
    ck_assert(killer.calls == 1 && silent.calls == 0 && !is_readable(0));
}
END_TEST

START_TEST(test_endless_callbacks_do_not_hold_the_loop)
{
    struct callback_log seen = {.again = small_buffer()};

    sortd_request_on_done(submit_sort(seen.again, 0), on_done, &seen);
    for (unsigned turn = 1; turn <= 5; turn++) {
        ck_assert(is_readable(-1));
        assert_ok(client, sortd_client_dispatch(client));
        ck_assert_uint_eq(seen.calls, turn);
    }
}
END_TEST

START_TEST(test_the_descriptor_outlasts_the_daemon)
{
    sortd_buffer *buffer = small_buffer();
    int fd = sortd_client_fd(client);
    struct callback_log seen = {0};

    server_pause();
    sortd_request_on_done(submit_sort(buffer, 1), on_done, &seen);
    ck_assert(!is_readable(0));
    server_kill();
    ck_assert(is_readable(-1));
    assert_result(client, sortd_client_dispatch(client), SORTD_E_DISCONNECTED);
    ck_assert(seen.calls == 1 && seen.result == SORTD_E_DISCONNECTED && !is_readable(0));

    server_replace();
    assert_ok(client, sortd_connect(client, server->socket_path));
    sortd_request_on_done(submit_sort(small_buffer(), 1), on_done, &seen);
    ck_assert(sortd_client_fd(client) == fd && is_readable(-1));
    assert_ok(client, sortd_client_dispatch(client));
    ck_assert(seen.calls == 2 && seen.result == SORTD_OK);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("library requests");
    TCase *tcase = fixture_case(suite, "requests");

    tcase_add_test(tcase, test_a_timeout_leaves_it_in_flight);
    tcase_add_test(tcase, test_only_a_wait_is_interrupted);
    tcase_add_test(tcase, test_the_verdict_comes_from_the_wait);
    tcase_add_test(tcase, test_a_chain_survives_its_buffers_and_requests);
    tcase_add_test(tcase, test_a_cancelled_job_is_untouched_or_complete);
    tcase_add_test(tcase, test_thousands_without_reading);
    tcase_add_loop_test(tcase, test_readable_whenever_a_callback_is_due, 0, 6);
    tcase_add_test(tcase, test_a_freed_request_calls_nothing);
    tcase_add_test(tcase, test_endless_callbacks_do_not_hold_the_loop);
    tcase_add_test(tcase, test_the_descriptor_outlasts_the_daemon);
    return harness_run(suite);
}
