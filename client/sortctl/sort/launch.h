/*
 * One attempt to run a private sortd. It outlives sortctl, so it holds on to nothing of the
 * caller's: no descriptor, directory, terminal or signal setting.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct launch {
    pid_t pid;
    int log_fd; /* its stderr */
    bool ended;
    int wait_status;
};

void launch_start(struct launch *launch);

/* Leaves the daemon running. */
void launch_deinit(struct launch *launch);

bool launch_has_ended(struct launch *launch);

/* Dies, with what became of the daemon and what it said. */
__attribute__((noreturn)) void launch_fail(struct launch *launch);
