#include "client/lib/timeout.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <time.h>

/* Asking only after EINTR would miss a signal that came before poll(), or to another thread. */
#define ASK_EVERY_US INT64_C(100000)

void sortd_client_set_timeout(sortd_client *client, int timeout_ms)
{
    client->limits.timeout_ms = timeout_ms;
}

void sortd_client_set_interrupt(sortd_client *client, sortd_interrupt_fn *should_give_up,
                                void *context)
{
    client->limits.should_give_up = should_give_up;
    client->limits.context = context;
}

int64_t now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int ms_until(int64_t time_us)
{
    int64_t left_us = time_us - now_us();

    return left_us > 0 ? (int)div_round_up((uint64_t)left_us, 1000) : 0;
}

static bool may_time_out(const struct wait_limits *limits)
{
    return limits->timeout_ms >= 0 && !limits->are_suspended;
}

static bool may_ask(const struct wait_limits *limits)
{
    return limits->should_give_up && !limits->are_suspended;
}

bool timeout_applies(const sortd_client *client)
{
    const struct wait_limits *limits = &client->limits;

    return may_time_out(limits) || may_ask(limits) || limits->busy_until_us;
}

static bool is_interrupted(struct wait_limits *limits, bool was_signalled)
{
    if (!may_ask(limits) || (!was_signalled && now_us() < limits->asked_us + ASK_EVERY_US))
        return false;
    limits->asked_us = now_us();
    return limits->should_give_up(limits->context) != 0;
}

static int poll_timeout_ms(const struct wait_limits *limits, int64_t deadline_us)
{
    int64_t ask_us = may_ask(limits) ? limits->asked_us + ASK_EVERY_US : INT64_MAX;
    int64_t wake_us = ask_us < deadline_us ? ask_us : deadline_us;

    return wake_us == INT64_MAX ? SORTD_FOREVER : ms_until(wake_us);
}

sortd_error timeout_poll(sortd_client *client, short events)
{
    struct wait_limits *limits = &client->limits;
    struct pollfd ready = {.fd = client->socket_fd, .events = events};
    int64_t deadline_us =
        may_time_out(limits) ? now_us() + (int64_t)limits->timeout_ms * 1000 : INT64_MAX;

    for (;;) {
        bool is_busy = now_us() < limits->busy_until_us;
        int count = poll(&ready, 1, is_busy ? 0 : poll_timeout_ms(limits, deadline_us));

        if (is_interrupted(limits, count < 0 && errno == EINTR))
            return SORTD_E_INTERRUPTED;
        if (count > 0)
            return SORTD_OK;
        if (now_us() >= deadline_us)
            return SORTD_E_TIMEOUT;
        if (is_busy)
            sched_yield();
    }
}
