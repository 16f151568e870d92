#include "daemon/server/busy_poll.h"

#include "daemon/util.h"

enum {
    POLL_NS = 1000 * 1000,
    MIN_CORES = 8,
};

static void on_turn(uv_idle_t *idle)
{
    if (now_ns() >= CONTAINER_OF(idle, struct busy_poll, idle)->deadline_ns)
        uv_idle_stop(idle);
}

void busy_poll_init(struct busy_poll *poll, uv_loop_t *loop, unsigned core_count)
{
    *poll = (struct busy_poll){.is_allowed = core_count >= MIN_CORES};
    uv_idle_init(loop, &poll->idle);
}

void busy_poll_extend(struct busy_poll *poll)
{
    if (!poll->is_allowed)
        return;
    poll->deadline_ns = now_ns() + POLL_NS;
    uv_idle_start(&poll->idle, on_turn);
}
