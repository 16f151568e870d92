/* The real daemon as a process: its command line, its socket, and how it ends. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/util.h"
#include "proto/endpoint.h"
#include "tests/daemon/raw.h"

enum {
    RACER_COUNT = 8
};

static struct process *start(void)
{
    return harness_start(STRINGS("--backend", "cpu"), NULL);
}

/* The last --socket counts, so this daemon listens in another's folder. */
static struct process *start_on(const char *path)
{
    return process_new(STRINGS("--backend", "cpu", "--socket", path), NULL);
}

static void check_exits(struct process *sortd, int status, const char *words)
{
    ck_assert_int_eq(process_wait(sortd), status);
    ck_assert_msg(strstr(process_log(sortd), words) && process_log_is_clean(sortd),
                  "expected '%s' in: %.2000s", words, process_log(sortd));
    process_free(sortd);
}

static void await_listening(struct process *sortd)
{
    while (!strstr(process_log(sortd), "sortd: listening on"))
        usleep(1000);
}

static void check_serves(const char *path, pid_t pid)
{
    struct raw *client = raw_connect(path);

    ck_assert_uint_eq(raw_metric(client, "pid"), pid);
    raw_check_sorts(client);
    raw_close(client);
}

static const struct {
    const char *arguments[3];
    int status;
    const char *words;
} command_lines[] = {
    {{"--help"}, 0, "Examples:"},
    {{"--version"}, 0, "sortd 0."},
    {{"--frobnicate"}, 2, "'--frobnicate'"},
    {{"-x"}, 2, "'-x'"},
    {{"keys.txt"}, 2, "unexpected argument 'keys.txt'"},
    {{"--backend"}, 2, "--backend needs a value"},
    {{"--backend", "tpu"}, 2, "auto, gpu or cpu, not 'tpu'"},
    {{"--backend", "\033[m \xc2\x9bm \x9bm é"}, 2, "not '?[m ??m ?m é'"},
    {{"--socket", ""}, 2, "--socket needs a value"},
    {{"--devices", ""}, 2, "not ''"},
    {{"--devices", "0,"}, 2, "'0,'"},
    {{"--devices", "0 1"}, 2, "'0 1'"},
    {{"--devices", "-1"}, 2, "'-1'"},
    {{"--devices", "4294967296"}, 2, "'4294967296'"},
    {{"--devices", "1,0,1"}, 2, "device 1 twice"},
    {{"--devices", "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16"}, 2, "at most 16"},
    {{"--devices=all", "--device=0"}, 2, "do not go together"},
    {{"--device-memory", "1T"}, 2, "'1T'"},
    {{"--device-memory", "-1"}, 2, "'-1'"},
    {{"--device-memory", "0"}, 2, "'0'"},
    {{"--device-memory", "1.5G"}, 2, "'1.5G'"},
    {{"--device-memory", "17179869184G"}, 2, "'17179869184G'"},
    {{"--idle-exit", "nan"}, 2, "'nan'"},
    {{"--idle-exit", "5m"}, 2, "'5m'"},
    {{"--socket", "/dev/null/socket"}, 1, "cannot listen on /dev/null/socket"},
};

START_TEST(test_command_lines)
{
    check_exits(process_new(command_lines[_i].arguments, NULL), command_lines[_i].status,
                command_lines[_i].words);
}
END_TEST

START_TEST(test_a_long_path_is_not_cut_short)
{
    char path[sizeof(struct sockaddr_un)] = {0};

    memset(path, 'x', sizeof path - 2);
    check_exits(start_on(path), 1, "too long");
}
END_TEST

START_TEST(test_the_socket_is_private_and_removed)
{
    umask(0);
    struct process *sortd = start();
    struct raw *idle = raw_connect(sortd->socket_path);
    struct stat status;

    ck_assert_int_eq(stat(sortd->socket_path, &status), 0);
    ck_assert_uint_eq(status.st_mode & ACCESSPERMS, 0600);
    ck_assert(process_stop(sortd));
    raw_wait_farewell(idle, CODE(STOPPING), "stopping");
    ck_assert_int_eq(unlink(sortd->log_path), 0);
    ck_assert_msg(rmdir(sortd->folder) == 0, "the daemon left a file behind");
    raw_close(idle);
    process_free(sortd);
}
END_TEST

START_TEST(test_a_live_socket_is_never_stolen)
{
    struct process *sortd = start();

    check_exits(start_on(sortd->socket_path), 1, "already listening");
    check_serves(sortd->socket_path, sortd->pid);
    harness_stop(sortd);
}
END_TEST

START_TEST(test_other_files_are_never_removed)
{
    struct process *sortd = start();

    await_listening(sortd);
    check_exits(start_on(sortd->log_path), 1, "is not a socket");
    ck_assert_ptr_nonnull(strstr(process_log(sortd), "listening"));
    harness_stop(sortd);
}
END_TEST

START_TEST(test_one_racer_replaces_a_stale_socket)
{
    struct process *dead = start();
    struct process *racers[RACER_COUNT];
    struct raw *client;

    kill(dead->pid, SIGKILL);
    process_wait(dead);
    for (unsigned i = 0; i < RACER_COUNT; i++)
        racers[i] = start_on(dead->socket_path);
    for (unsigned i = 0; i < RACER_COUNT; i++)
        while (!strstr(process_log(racers[i]), "listening on"))
            usleep(1000);

    client = raw_connect(dead->socket_path);
    pid_t winner = (pid_t)raw_metric(client, "pid");

    raw_check_sorts(client);
    raw_close(client);
    for (unsigned i = 0; i < RACER_COUNT; i++)
        if (racers[i]->pid == winner)
            harness_stop(racers[i]);
        else
            check_exits(racers[i], 1, "already listening");
    process_free(dead);
}
END_TEST

START_TEST(test_a_successors_socket_is_left_alone)
{
    struct process *old = start();

    await_listening(old);
    unlink(old->socket_path);
    struct process *successor = start_on(old->socket_path);

    await_listening(successor);
    ck_assert(process_stop(old));
    check_serves(old->socket_path, successor->pid);
    harness_stop(successor);
    process_free(old);
}
END_TEST

START_TEST(test_idle_exit)
{
    check_exits(process_new(STRINGS("--backend", "cpu", "--idle-exit", "0.01"), NULL), 0, "idle");

    struct process *sortd = harness_start(STRINGS("--backend", "cpu", "--idle-exit", "2"), NULL);
    struct raw *client = raw_connect(sortd->socket_path);

    usleep(2500 * 1000);
    check_serves(sortd->socket_path, sortd->pid);
    raw_close(client);
    check_exits(sortd, 0, "idle");
}
END_TEST

START_TEST(test_running_out_of_descriptors)
{
    struct process *sortd = start();
    struct raw *client = raw_connect(sortd->socket_path);
    int memfd = raw_memfd(4096, F_SEAL_SHRINK);
    struct rlimit limit;

    ck_assert_int_eq(prlimit(sortd->pid, RLIMIT_NOFILE, NULL, &limit), 0);
    ck_assert(!prlimit(sortd->pid, RLIMIT_NOFILE, &(struct rlimit){1, limit.rlim_max}, NULL));
    struct raw *waiting = raw_open(sortd->socket_path);
    uint64_t hello = raw_send(waiting, HELLO(PROTOCOL_VERSION));

    raw_wait_error(client, raw_send_fd(client, REGISTER(4096), memfd), CODE(LIMIT), "descriptor");
    while (!strstr(process_log(sortd), "new clients must wait"))
        usleep(1000);

    ck_assert_int_eq(prlimit(sortd->pid, RLIMIT_NOFILE, &limit, NULL), 0);
    raw_wait_ok(waiting, hello);
    raw_check_sorts(waiting);
    raw_check_sorts(client);
    close(memfd);
    raw_close(waiting);
    raw_close(client);
    harness_stop(sortd);
}
END_TEST

START_TEST(test_the_users_path)
{
    char folder[] = "/tmp/sortd-test-XXXXXX";
    struct endpoint endpoint;
    struct stat status;
    int fd;

    ck_assert_ptr_nonnull(mkdtemp(folder));
    setenv("XDG_RUNTIME_DIR", folder, true);
    ck_assert_int_eq(endpoint_init_user(&endpoint, false), 0);
    ck_assert_str_eq(endpoint.address.sun_path + strlen(folder), "/sortd/socket");
    ck_assert(endpoint_is_vacant(endpoint_connect(&endpoint, &fd)));

    ck_assert_int_eq(endpoint_init_user(&endpoint, true), 0);
    struct process *sortd = start_on(endpoint.address.sun_path);

    await_listening(sortd);
    ck_assert_int_eq(endpoint_connect(&endpoint, &fd), 0);
    close(fd);
    harness_stop(sortd);

    *strrchr(endpoint.address.sun_path, '/') = '\0';
    ck_assert_int_eq(stat(endpoint.address.sun_path, &status), 0);
    ck_assert_uint_eq(status.st_mode & ACCESSPERMS, 0700);
    ck_assert(rmdir(endpoint.address.sun_path) == 0 && rmdir(folder) == 0);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("lifecycle");
    TCase *tcase = harness_case(suite, "lifecycle");

    tcase_add_loop_test(tcase, test_command_lines, 0, ARRAY_LENGTH(command_lines));
    tcase_add_test(tcase, test_a_long_path_is_not_cut_short);
    tcase_add_test(tcase, test_the_socket_is_private_and_removed);
    tcase_add_test(tcase, test_a_live_socket_is_never_stolen);
    tcase_add_test(tcase, test_other_files_are_never_removed);
    tcase_add_test(tcase, test_one_racer_replaces_a_stale_socket);
    tcase_add_test(tcase, test_a_successors_socket_is_left_alone);
    tcase_add_test(tcase, test_idle_exit);
    tcase_add_test(tcase, test_running_out_of_descriptors);
    tcase_add_test(tcase, test_the_users_path);
    return harness_run(suite);
}
