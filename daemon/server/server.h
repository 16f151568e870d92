/*
 * The event loop, on the main thread: it accepts clients, and decides when the daemon exits.
 *
 * Making a server and running it are apart so that the socket is claimed before the slow opening of
 * the GPU. A rival daemon then loses at once, early clients wait in the backlog, and an early
 * SIGTERM is kept for later.
 */
#pragma once

#include "daemon/sched/route.h"

struct server;

struct server_options {
    const char *socket_path; /* NULL for the default */
    uint64_t idle_exit_ms;   /* 0 for never */
};

struct server *server_new(const struct server_options *options, struct error *error);

/* Accepts NULL. */
void server_free(struct server *server);

/* Serves until told to stop, or idle. Fails if the device is lost. It leaves no buffer attached. */
bool server_run(struct server *server, const struct backends *backends, struct error *error);
