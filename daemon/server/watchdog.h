/*
 * Tells the service manager that the daemon is well, for as long as the event loop turns and no
 * lane is stuck on a job. Without a manager that asks for this, it never wakes.
 */
#pragma once

#include <uv.h>

#include "daemon/sched/scheduler.h"

struct watchdog {
    struct scheduler *scheduler;
    uv_timer_t timer;
};

void watchdog_init(struct watchdog *watchdog, uv_loop_t *loop, struct scheduler *scheduler);
void watchdog_deinit(struct watchdog *watchdog);
