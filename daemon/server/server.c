#include "daemon/server/server.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "daemon/host.h"
#include "daemon/log.h"
#include "daemon/server/listener.h"
#include "daemon/server/peer.h"
#include "daemon/server/systemd.h"
#include "daemon/util.h"

enum {
    WATCHDOG_TICKS_PER_TIMEOUT = 4,
    ACCEPTS_PER_TURN = 64,
    ACCEPT_RETRY_MS = 100,
    STOP_CHECK_MS = 10,
    STOP_GRACE_MS = 30 * 1000, /* after which jobs that have not begun are cancelled */
};

static const int stop_signals[] = {SIGTERM, SIGINT};

struct server {
    uv_loop_t loop;
    struct server_state state;
    struct peers peers;
    uv_timer_t watchdog_timer;
    uv_work_t first_work;

    struct listener listener; /* once it is closed, the loop ends with the last peer */
    uv_poll_t accept_poll;
    uv_timer_t accept_timer;
    bool accept_failing;

    uv_timer_t idle_timer;
    uint64_t idle_exit_ms;

    uv_signal_t signals[ARRAY_LENGTH(stop_signals)];
    uv_timer_t stop_timer;
    uint64_t stop_deadline_ms; /* 0 until the stop begins */
};

/* Accepting ----------------------------------------------------------------------------------- */

static bool server_accept(struct server *server, unsigned limit, struct error *error)
{
    for (unsigned i = 0; i < limit; i++) {
        int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0)
            return errno == EAGAIN || error_set(error, ERROR_LIMIT, "%m");
        if (!peers_add(&server->peers, fd, error))
            return false;
        uv_timer_stop(&server->idle_timer);
    }
    return true;
}

static void on_accept_retry(uv_timer_t *timer);

static void on_connection(uv_poll_t *poll, int status, int events)
{
    struct server *server = CONTAINER_OF(poll, struct server, accept_poll);
    bool was_failing = server->accept_failing;
    struct error error;

    (void)events;
    server->accept_failing = !server_accept(server, ACCEPTS_PER_TURN, &error);
    if (server->accept_failing && !was_failing)
        log_warning("new clients must wait: %s", error.message);

    /* With no descriptor to spare, the socket stays readable, and the loop would spin. */
    if (server->accept_failing || status < 0) {
        uv_poll_stop(poll);
        uv_timer_start(&server->accept_timer, on_accept_retry, ACCEPT_RETRY_MS, 0);
    }
}

static void on_accept_retry(uv_timer_t *timer)
{
    struct server *server = CONTAINER_OF(timer, struct server, accept_timer);

    uv_poll_start(&server->accept_poll, UV_READABLE, on_connection);
}

/* Exiting ------------------------------------------------------------------------------------- */

/* Clients that connected just in time are still served. */
static void server_stop_listening(struct server *server)
{
    struct error ignored;

    if (server->listener.fd < 0)
        return;
    systemd_notify("STOPPING=1");
    if (listener_withdraw(&server->listener))
        server_accept(server, SOMAXCONN, &ignored);
    uv_timer_stop(&server->idle_timer);
    uv_timer_stop(&server->accept_timer);
    uv_close((uv_handle_t *)&server->accept_poll, NULL);
    listener_close(&server->listener);
    if (LIST_EMPTY(&server->peers.list))
        uv_stop(&server->loop);
}

static void on_idle(uv_timer_t *timer)
{
    log_info("idle, so exiting");
    server_stop_listening(CONTAINER_OF(timer, struct server, idle_timer));
}

static void on_no_peers(struct peers *peers)
{
    struct server *server = CONTAINER_OF(peers, struct server, peers);

    if (server->listener.fd < 0)
        uv_stop(&server->loop);
    else if (server->idle_exit_ms)
        uv_timer_start(&server->idle_timer, on_idle, server->idle_exit_ms, 0);
}

static void on_stop_check(uv_timer_t *timer)
{
    struct server *server = CONTAINER_OF(timer, struct server, stop_timer);
    struct error reason;

    if (!peers_are_settled(&server->peers) && uv_now(&server->loop) < server->stop_deadline_ms)
        return;
    if (server->state.device_lost)
        error_format(&reason, ERROR_DEVICE_LOST, "the daemon lost its GPU, and is exiting");
    else
        error_format(&reason, ERROR_STOPPING, "the daemon is stopping");
    peers_drop_all(&server->peers, &reason);
    uv_timer_stop(timer);
}

static void server_stop(struct server *server)
{
    if (server->stop_deadline_ms)
        return;
    log_info("stopping");
    server->state.stopping = true;
    server->stop_deadline_ms = uv_now(&server->loop) + STOP_GRACE_MS;
    server_stop_listening(server);
    for (unsigned i = 0; i < MAX_DEVICES; i++)
        semaphore_waiter_stop(server->state.waiters[i]);
    uv_timer_start(&server->stop_timer, on_stop_check, STOP_CHECK_MS, STOP_CHECK_MS);
}

static void on_stop_request(uv_async_t *async)
{
    server_stop(CONTAINER_OF(async, struct server, state.stop));
}

/* A second signal ends the grace period. */
static void on_signal(uv_signal_t *handle, int number)
{
    struct server *server = CONTAINER_OF(handle->loop, struct server, loop);

    (void)number;
    if (server->stop_deadline_ms)
        server->stop_deadline_ms = uv_now(&server->loop);
    server_stop(server);
}

/* The interface ------------------------------------------------------------------------------- */

static bool check_uv(int failure, struct error *error)
{
    return !failure ||
           error_set(error, ERROR_FAILED, "cannot set up the event loop: %s", uv_strerror(failure));
}

static bool server_init(struct server *server, const char *socket_path, struct error *error)
{
    uv_loop_t *loop = &server->loop;

    uv_timer_init(loop, &server->accept_timer);
    uv_timer_init(loop, &server->idle_timer);
    uv_timer_init(loop, &server->stop_timer);
    uv_timer_init(loop, &server->watchdog_timer);
    busy_poll_init(&server->state.busy_poll, loop, host_core_count());
    for (size_t i = 0; i < ARRAY_LENGTH(stop_signals); i++)
        if (!check_uv(uv_signal_init(loop, &server->signals[i]), error) ||
            !check_uv(uv_signal_start(&server->signals[i], on_signal, stop_signals[i]), error))
            return false;

    return check_uv(uv_async_init(loop, &server->state.stop, on_stop_request), error) &&
           listener_open(&server->listener, socket_path, error) &&
           check_uv(uv_poll_init(loop, &server->accept_poll, server->listener.fd), error);
}

struct server *server_new(const struct server_options *options, struct error *error)
{
    struct server *server = calloc(1, sizeof *server);

    if (!check_uv(server ? uv_loop_init(&server->loop) : UV_ENOMEM, error)) {
        free(server);
        return NULL;
    }
    server->listener.fd = -1;
    server->idle_exit_ms = options->idle_exit_ms;
    server->state.started_ns = now_ns();
    server->state.socket_path = server->listener.endpoint.address.sun_path;
    server->peers = (struct peers){
        .loop = &server->loop,
        .state = &server->state,
        .deferred = TAILQ_HEAD_INITIALIZER(server->peers.deferred),
        .on_empty = on_no_peers,
    };
    if (!server_init(server, options->socket_path, error)) {
        server_free(server);
        return NULL;
    }
    return server;
}

static void close_handle(uv_handle_t *handle, void *context)
{
    (void)context;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void server_free(struct server *server)
{
    if (!server)
        return;
    uv_walk(&server->loop, close_handle, NULL);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
    listener_close(&server->listener);
    free(server);
}

static void do_nothing(uv_work_t *work)
{
    (void)work;
}

/* Tells systemd that the daemon is well, while the event loop turns and no job is stuck. */
static void on_watchdog_tick(uv_timer_t *timer)
{
    struct server *server = CONTAINER_OF(timer, struct server, watchdog_timer);
    uint64_t late_ms = scheduler_lateness_ns(server->state.scheduler) / 1000000;

    if (late_ms <= uv_timer_get_repeat(timer))
        systemd_notify("WATCHDOG=1");
    else
        log_warning("a job seems stuck, so the watchdog goes unanswered");
}

static void server_serve(struct server *server)
{
    struct server_state *state = &server->state;
    uint64_t tick_ms = divide_up(systemd_watchdog_ms(), WATCHDOG_TICKS_PER_TIMEOUT);

    /* libuv starts its workers at their first use, and aborts if it cannot: let that be now. */
    uv_queue_work(&server->loop, &server->first_work, do_nothing, NULL);

    uv_update_time(&server->loop);
    trimmer_init(&state->trimmer, &server->loop, state->scheduler, &state->backends);
    if (tick_ms)
        uv_timer_start(&server->watchdog_timer, on_watchdog_tick, tick_ms, tick_ms);
    uv_poll_start(&server->accept_poll, UV_READABLE, on_connection);
    on_no_peers(&server->peers);
    log_info("listening on %s, sorting on %s", state->socket_path,
             state->backends.list[0]->device_name);
    for (unsigned i = 1; i < backends_device_count(&state->backends); i++)
        log_info("and on device %u, %s", i, state->backends.list[i]->device_name);
    systemd_notify("READY=1");
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_timer_stop(&server->watchdog_timer);
    trimmer_deinit(&state->trimmer);
}

static bool start_threads(struct server_state *state, struct error *error)
{
    state->store = store_new(&state->backends, error);
    state->scheduler = state->store ? scheduler_new(&state->backends, error) : NULL;
    if (!state->scheduler)
        return false;

    for (unsigned i = 0; i < backends_device_count(&state->backends); i++) {
        struct sharing *sharing = state->backends.list[i]->sharing;

        if (!sharing || !sharing->has_timelines)
            continue;
        state->waiters[i] = semaphore_waiter_new(sharing, state->scheduler, error);
        if (!state->waiters[i])
            return false;
    }
    return true;
}

bool server_run(struct server *server, const struct backends *backends, struct error *error)
{
    struct server_state *state = &server->state;
    struct host host = host_limits();

    state->backends = *backends;
    TAILQ_INIT(&state->sessions);
    quota_table_init(&state->quotas, quota_capacity(&host, backends));

    bool started = start_threads(state, error);
    if (started)
        server_serve(server);
    for (unsigned i = 0; i < MAX_DEVICES; i++)
        semaphore_waiter_free(state->waiters[i]);
    scheduler_free(state->scheduler);
    store_free(state->store);
    quota_table_deinit(&state->quotas);

    if (state->device_lost)
        return error_set(error, ERROR_DEVICE_LOST, "exiting, since the GPU was lost");
    return started;
}
