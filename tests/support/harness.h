/*
 * What every C test runs in. Each test has a process of its own, a time-out, and a check that it
 * leaves no descriptor open.
 *
 *     int main(void)
 *     {
 *         Suite *suite = suite_create("thing");
 *
 *         tcase_add_test(harness_case(suite, "basics"), test_something);
 *         return harness_run(suite);
 *     }
 */
#pragma once

#include <check.h>

#include "tests/support/process.h"

#define HARNESS_SKIP 77 /* as an exit status */

/* Adds a case with the time-out and the leak check. tcase_set_timeout() allows it longer. */
TCase *harness_case(Suite *suite, const char *name);

/* Runs and frees the suite, and returns the program's exit status. */
int harness_run(Suite *suite);

/*
 * Start a daemon and wait for its socket; stop and free it, failing unless it ends cleanly. Call
 * both in one test, or in a case's unchecked fixture to share the daemon among its tests.
 *
 *     struct process *daemon = harness_start(STRINGS("--backend", "cpu"), NULL);
 */
struct process *harness_start(const char *const *arguments, const char *const *environment);
void harness_stop(struct process *daemon);

/* How many descriptors a process has open. */
unsigned harness_descriptors(pid_t pid);
