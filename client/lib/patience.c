/*
 * Giving up costs the connection. A call that had merely returned would leave a job behind that
 * writes the client's stage, or a buffer that nobody could name, at some later time.
 */
#include "client/lib/patience.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <time.h>

#include "client/lib/connection.h"

/* A signal may come just before a wait, or go to another thread. */
#define ASK_EVERY_US INT64_C(100000)

void sortd_client_set_timeout(sortd_client *client, int timeout_ms)
{
    client->patience.timeout_ms = timeout_ms;
}

void sortd_client_set_interrupt(sortd_client *client, sortd_interrupt_fn *should_give_up,
                                void *context)
{
    client->patience.should_give_up = should_give_up;
    client->patience.context = context;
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

    return left_us > 0 ? (int)units_in((uint64_t)left_us, 1000) : 0;
}

static bool may_time_out(const struct patience *patience)
{
    return patience->timeout_ms >= 0 && !patience->is_committed;
}

static bool may_ask(const struct patience *patience)
{
    return patience->should_give_up && !patience->is_committed;
}

bool patience_is_limited(const sortd_client *client)
{
    return may_time_out(&client->patience) || may_ask(&client->patience);
}

static bool is_interrupted(struct patience *patience, bool was_signalled)
{
    if (!may_ask(patience) || (!was_signalled && now_us() < patience->asked_us + ASK_EVERY_US))
        return false;
    patience->asked_us = now_us();
    return patience->should_give_up(patience->context) != 0;
}

static int poll_timeout_ms(const struct patience *patience, int64_t deadline_us)
{
    int64_t ask_us = may_ask(patience) ? patience->asked_us + ASK_EVERY_US : INT64_MAX;
    int64_t wake_us = ask_us < deadline_us ? ask_us : deadline_us;

    return wake_us == INT64_MAX ? SORTD_FOREVER : ms_until(wake_us);
}

static void give_up(sortd_client *client, sortd_error why)
{
    char reason[64] = "the wait for sortd was interrupted";

    if (why == SORTD_E_TIMEOUT)
        snprintf(reason, sizeof reason, "sortd did not answer within %d ms",
                 client->patience.timeout_ms);
    client->farewell = why;
    connection_close(client, reason);
}

void patience_await(sortd_client *client, short events)
{
    struct patience *patience = &client->patience;
    struct pollfd ready = {.fd = client->socket_fd, .events = events};
    int64_t deadline_us =
        may_time_out(patience) ? now_us() + (int64_t)patience->timeout_ms * 1000 : INT64_MAX;

    for (int count = 0; count <= 0 && client->socket_fd != NO_FD;) {
        count = poll(&ready, 1, poll_timeout_ms(patience, deadline_us));
        if (is_interrupted(patience, count < 0 && errno == EINTR))
            give_up(client, SORTD_E_INTERRUPTED);
        else if (count <= 0 && now_us() >= deadline_us)
            give_up(client, SORTD_E_TIMEOUT);
    }
}

bool patience_ran_out(const sortd_client *client)
{
    return client->farewell == SORTD_E_TIMEOUT || client->farewell == SORTD_E_INTERRUPTED;
}

sortd_error patience_explain_loss(sortd_client *client)
{
    return fail(client, patience_ran_out(client) ? client->farewell : SORTD_E_DISCONNECTED, "%s",
                client->loss);
}
