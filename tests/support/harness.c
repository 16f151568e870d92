#include "tests/support/harness.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* It only has to end a hang, so it leaves room for sanitizers on a busy machine. */
#define TIMEOUT_S 120

static unsigned descriptors_at_start;

/* check drops a failure in the teardown of an unchecked fixture, so it is noted here too. */
static bool a_daemon_failed;

unsigned harness_descriptors(pid_t pid)
{
    char path[32];
    unsigned count = 0;

    snprintf(path, sizeof path, "/proc/%d/fd", pid);

    DIR *folder = opendir(path);

    ck_assert_msg(folder, "cannot list %s", path);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count - (pid == getpid());
}

static void count_descriptors(void)
{
    descriptors_at_start = harness_descriptors(getpid());
}

static void check_descriptors(void)
{
    unsigned count = harness_descriptors(getpid());

    ck_assert_msg(count == descriptors_at_start, "%u descriptors are open, and %u were before",
                  count, descriptors_at_start);
}

TCase *harness_case(Suite *suite, const char *name)
{
    TCase *tcase = tcase_create(name);

    tcase_set_timeout(tcase, TIMEOUT_S);
    tcase_add_checked_fixture(tcase, count_descriptors, check_descriptors);
    suite_add_tcase(suite, tcase);
    return tcase;
}

int harness_run(Suite *suite)
{
    SRunner *runner = srunner_create(suite);

    srunner_run_all(runner, CK_ENV);

    bool failed = srunner_ntests_failed(runner) || a_daemon_failed;

    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

struct process *harness_start(const char *const *arguments, const char *const *environment)
{
    struct process *daemon = process_new(arguments, environment);

    ck_assert_msg(process_wait_ready(daemon), "sortd exited with status %d:\n%.2000s",
                  daemon->status, process_log(daemon));
    return daemon;
}

void harness_stop(struct process *daemon)
{
    bool clean = process_stop(daemon);

    process_free(daemon);
    a_daemon_failed |= !clean;
    ck_assert_msg(clean, "sortd did not end cleanly");
}
