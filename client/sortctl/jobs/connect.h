/* Connects to the daemon, starting one if need be, and maps its errors to exit statuses. */
#pragma once

#include <stdbool.h>

#include "client/lib/sortd.h"

/* socket_path is the --socket option, or NULL. The client's calls give up on a frozen daemon. */
sortd_client *connect_existing(const char *socket_path);

/* The same, but if no socket was named and none answers, it starts a private daemon. */
sortd_client *connect_or_start(const char *socket_path);

/*
 * For work that can do without a daemon: NULL unless one answers promptly. If may_start, it then
 * starts a private one for later work, as connect_or_start() would, and does not wait for it.
 */
sortd_client *connect_if_running(const char *socket_path, bool may_start);

/* Dies with the client's message unless the result is SORTD_OK. */
void require(const sortd_client *client, sortd_error result);
