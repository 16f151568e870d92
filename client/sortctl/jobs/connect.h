/* Connects to the daemon, starting one if need be, and maps its errors to exit statuses. */
#pragma once

#include <stdbool.h>

#include "client/lib/sortd.h"

/* socket_path is the --socket option, or NULL. timeout_ms is for each reply, or SORTD_FOREVER. */
sortd_client *connect_existing(const char *socket_path, int timeout_ms);

/* The same with no timeout. If no socket was named and none answers, starts a private daemon. */
sortd_client *connect_or_start(const char *socket_path);

/*
 * For work that can do without a daemon: NULL unless one answers promptly. If may_start, it then
 * starts a private one for later work, as connect_or_start() would, and does not wait for it.
 */
sortd_client *connect_if_running(const char *socket_path, bool may_start);

/* Dies with the client's message unless the result is SORTD_OK. */
void require(const sortd_client *client, sortd_error result);
