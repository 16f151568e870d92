/*
 * Keeps the event loop awake for a moment after a job in GPU memory. Such a job is often over in
 * less time than waking the loop takes, and the client's next follows at once. It lives on the
 * event loop, and does nothing on a host with few cores, where the loop would be in others' way.
 */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct busy_poll {
    uv_idle_t idle; /* while it is active, the loop does not sleep */
    bool is_allowed;
    uint64_t deadline_ns;
};

/* Whoever closes the loop's handles closes this one. */
void busy_poll_init(struct busy_poll *poll, uv_loop_t *loop, unsigned core_count);

/* Has the loop poll for the next millisecond. */
void busy_poll_extend(struct busy_poll *poll);
