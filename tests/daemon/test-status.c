/* What an operator sees: the status, as sortctl shows it too, and the log. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/util.h"
#include "tests/daemon/raw.h"

static struct process *sortd;

static void start(void)
{
    sortd = raw_start_mock(STRINGS("--devices", "0,1"));
}

static void stop(void)
{
    harness_stop(sortd);
}

static struct raw *connect_named(const char *name)
{
    struct raw *raw = raw_open(sortd->socket_path);

    raw_call(raw, REQUEST(HELLO, Hello, hello, .version = 1, .name = (char *)name));
    return raw;
}

static unsigned occurrences(const char *text, const char *words)
{
    unsigned count = 0;

    for (; (text = strstr(text, words)); text++)
        count++;
    return count;
}

/* How often the words are in the output of `sortctl status`. The option may be NULL. */
static unsigned times_shown(const char *option, const char *words)
{
    const char *program = getenv("SORTCTL");
    char path[64];
    int status;

    snprintf(path, sizeof path, "%s/status", sortd->folder);
    pid_t pid = fork();
    if (pid == 0) {
        if (program && freopen(path, "w", stdout))
            execl(program, "sortctl", "status", "--socket", sortd->socket_path, option, NULL);
        _exit(EXIT_FAILURE);
    }
    ck_assert(waitpid(pid, &status, 0) == pid && status == 0);

    char *output = read_text(path);
    unsigned count = occurrences(output, words);

    free(output);
    return count;
}

START_TEST(test_names_are_escaped)
{
    struct raw *client = connect_named("a\"b\\\n\x1b[2J{pid}\xff");

    ck_assert_uint_eq(times_shown(NULL, " a\"b\\\\n\\x1b[2J{pid}\\xff\n"), 1);
    ck_assert_uint_eq(times_shown("--json", "\"a\\\"b\\\\\\n\\u001b[2J{pid}\\ufffd\""), 1);
    ck_assert_uint_eq(times_shown("--prometheus", "\"a\\\"b\\\\\\n\\\\x1b[2J{pid}\\\\xff\"} 1"), 1);
    raw_close(client);
}
END_TEST

START_TEST(test_devices_are_listed)
{
    ck_assert_uint_eq(times_shown("--json", "\"devices\": [{\"index\": 0, \"name\": \"mock\", "),
                      1);
    ck_assert_uint_eq(times_shown("--json", "}, {\"index\": 1, \"name\": \"mock\", \"uuid\": "
                                            "\"02000000-0000-0000-0000-000000000000\""),
                      1);
    ck_assert_uint_eq(times_shown("--json", "}], \"subjects\": {\"user/"), 1);
    ck_assert_uint_eq(times_shown("--prometheus", "sortd_device_lanes{subject=\"device/1\"} 2"), 1);
    ck_assert_uint_eq(times_shown(NULL, "  mock\n"), 2);
}
END_TEST

START_TEST(test_many_clients_are_listed_once_and_the_busy_first)
{
    struct raw *crowd[50];
    char long_name[1000] = {0};

    memset(long_name, 'x', sizeof long_name - 1);
    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++)
        crowd[i] = connect_named(long_name);

    struct raw *busy = connect_named("busy");
    struct raw_buffer *held = raw_buffer_new(busy, 1024);

    raw_hold(busy, held);
    raw_send(busy, SORT_IN(held->id, held->count));
    raw_await_metric(busy, "jobs_queued", 1);
    ck_assert_uint_eq(times_shown("--json", "\"client_name\": \"xxx"), ARRAY_LENGTH(crowd));
    ck_assert_uint_eq(times_shown("--prometheus", "# TYPE sortd_client_gpu_ns_total counter"), 1);
    ck_assert_uint_eq(times_shown(NULL, " busy\n"), 1);
    ck_assert_uint_eq(times_shown(NULL, "       1      1         0 "), 2);
    ck_assert_uint_eq(times_shown(NULL, "\nand 32 more"), 1);

    raw_let_go(held);
    raw_close(busy);
    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++)
        raw_close(crowd[i]);
}
END_TEST

/* The job is held for all the time between two readings of this process's clock. */
START_TEST(test_latency_is_measured)
{
    struct raw *client = raw_connect(sortd->socket_path);
    struct raw_buffer *held = raw_buffer_new(client, 1000);

    for (unsigned i = 0; i < 3; i++)
        raw_check_sorts(client);
    raw_hold(client, held);
    uint64_t behind = raw_send(client, SORT_IN(held->id, held->count));

    raw_await_metric(client, "jobs_queued", 1);
    uint64_t since_ns = now_ns();

    usleep(10 * 1000);
    uint64_t held_ns = now_ns() - since_ns;

    raw_let_go(held);
    raw_wait_ok(client, behind);
    ck_assert_uint_gt(raw_metric(client, "latency_p50_ns"), raw_metric(client, "wait_p50_ns"));
    ck_assert_uint_ge(raw_metric(client, "latency_p99_ns"), held_ns);
    ck_assert_uint_ge(raw_metric(client, "wait_max_ns"), held_ns);
    raw_close(client);
}
END_TEST

START_TEST(test_the_log_is_rationed_and_holds_no_clients_data)
{
    for (unsigned i = 0; i < 5 * LOG_LIMIT_LINES; i++) {
        struct raw *client = connect_named("secret");

        ck_assert_int_gt(send(client->fd, "secret", 6, 0), 0);
        raw_wait_farewell(client, CODE(INVALID), "malformed");
        raw_close(client);
    }
    ck_assert_uint_eq(occurrences(process_log(sortd), "dropping process"), LOG_LIMIT_LINES);
    ck_assert_uint_eq(occurrences(process_log(sortd), "withheld"), 1);
    ck_assert_uint_eq(occurrences(process_log(sortd), "secret"), 0);

    struct raw *client = raw_connect(sortd->socket_path);
    int vast = raw_memfd(UINT64_C(1) << 50, F_SEAL_SHRINK);

    raw_wait_error(client, raw_send_fd(client, REGISTER(UINT64_C(1) << 50), vast), CODE(LIMIT), "");
    ck_assert_uint_eq(occurrences(process_log(sortd), "refusing process"), 1);
    close(vast);
    raw_close(client);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("status");
    TCase *tcase = harness_case(suite, "status");

    tcase_add_checked_fixture(tcase, start, stop);
    tcase_add_test(tcase, test_names_are_escaped);
    tcase_add_test(tcase, test_devices_are_listed);
    tcase_add_test(tcase, test_many_clients_are_listed_once_and_the_busy_first);
    tcase_add_test(tcase, test_latency_is_measured);
    tcase_add_test(tcase, test_the_log_is_rationed_and_holds_no_clients_data);
    return harness_run(suite);
}
