/* Activation, readiness and the watchdog, with systemd-socket-activate as the service manager. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/endpoint.h"
#include "tests/daemon/raw.h"

#define ACTIVATOR "/usr/bin/systemd-socket-activate"

struct manager {
    char folder[sizeof "/tmp/sortd-test-XXXXXX"];
    char script_path[64];
    struct endpoint notify;
    int notify_fd;
};

static struct manager manager;

/* The harness runs `$SORTD --socket PATH ARGUMENT`, so a script puts the activator in between. */
static void write_script(void)
{
    FILE *script = fopen(manager.script_path, "we");

    ck_assert_ptr_nonnull(script);
    fprintf(script,
            "#!/bin/sh\nexec %s -l \"$2\" $3 -E NOTIFY_SOCKET=%s -E WATCHDOG_USEC=80000 '%s'\n",
            ACTIVATOR, manager.notify.address.sun_path, getenv("MOCK_SORTD"));
    ck_assert(fchmod(fileno(script), S_IRWXU) == 0 && fclose(script) == 0);
    setenv("SORTD", manager.script_path, true);
}

static void start_manager(void)
{
    char path[64];

    manager = (struct manager){.folder = "/tmp/sortd-test-XXXXXX"};
    ck_assert_ptr_nonnull(mkdtemp(manager.folder));
    snprintf(manager.script_path, sizeof manager.script_path, "%s/activate", manager.folder);
    snprintf(path, sizeof path, "%s/notify", manager.folder);
    ck_assert_int_eq(endpoint_init(&manager.notify, path), 0);

    manager.notify_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert(!bind(manager.notify_fd, (struct sockaddr *)&manager.notify.address,
                    sizeof manager.notify.address));
    write_script();
}

static void stop_manager(void)
{
    close(manager.notify_fd);
    unlink(manager.notify.address.sun_path);
    unlink(manager.script_path);
    rmdir(manager.folder);
}

static void await_notice(const char *expected)
{
    char notice[256];

    do {
        memset(notice, 0, sizeof notice);
        ck_assert_int_gt(recv(manager.notify_fd, notice, sizeof notice - 1, 0), 0);
    } while (strcmp(notice, expected) != 0);
}

START_TEST(test_activation)
{
    struct process *sortd = harness_start(STRINGS("--seqpacket"), NULL);
    struct raw *client = raw_connect(sortd->socket_path);

    await_notice("READY=1");
    raw_check_sorts(client);
    raw_call(client, STOP());
    await_notice("STOPPING=1");
    ck_assert_int_eq(process_wait(sortd), 0);
    ck_assert_msg(access(sortd->socket_path, F_OK) == 0, "the manager's socket was removed");
    raw_close(client);
    harness_stop(sortd);
}
END_TEST

static bool take_notice(void)
{
    char notice[256];

    return recv(manager.notify_fd, notice, sizeof notice, MSG_DONTWAIT) > 0;
}

START_TEST(test_the_watchdog_follows_progress)
{
    struct process *sortd = harness_start(STRINGS("--seqpacket"), NULL);
    struct raw *client = raw_connect(sortd->socket_path);
    struct raw_buffer *held = raw_buffer_new(client, 1000);

    await_notice("WATCHDOG=1");
    uint64_t job = raw_hold(client, held);

    raw_await_metric(client, "jobs_running", 1);

    /* The loop turns, and other jobs end, but one lane is stuck. */
    while (!strstr(process_log(sortd), "seems stuck")) {
        take_notice();
        usleep(1000);
    }
    while (take_notice())
        continue;
    for (unsigned i = 0; i < 10; i++) {
        raw_check_sorts(client);
        usleep(10 * 1000);
    }
    ck_assert(!take_notice());

    raw_let_go(held);
    raw_wait_ok(client, job);
    await_notice("WATCHDOG=1");
    raw_call(client, STOP());
    await_notice("STOPPING=1");
    ck_assert_int_eq(process_wait(sortd), 0);
    raw_close(client);
    harness_stop(sortd);
}
END_TEST

START_TEST(test_a_stream_socket_is_refused)
{
    struct process *sortd = process_new(NULL, NULL);
    struct endpoint endpoint;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    ck_assert_int_eq(endpoint_init(&endpoint, sortd->socket_path), 0);
    while (connect(fd, (struct sockaddr *)&endpoint.address, sizeof endpoint.address) < 0)
        usleep(1000);
    ck_assert_int_eq(process_wait(sortd), 1);
    ck_assert_ptr_nonnull(strstr(process_log(sortd), "ListenSequentialPacket="));
    close(fd);
    process_free(sortd);
}
END_TEST

int main(void)
{
    if (access(ACTIVATOR, X_OK) < 0)
        return HARNESS_SKIP;

    Suite *suite = suite_create("activation");
    TCase *tcase = harness_case(suite, "activation");

    tcase_add_checked_fixture(tcase, start_manager, stop_manager);
    tcase_add_test(tcase, test_activation);
    tcase_add_test(tcase, test_the_watchdog_follows_progress);
    tcase_add_test(tcase, test_a_stream_socket_is_refused);
    return harness_run(suite);
}
