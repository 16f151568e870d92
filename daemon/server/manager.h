/* The service manager, if systemd started the daemon and libsystemd was there to build with. */
#pragma once

#include "daemon/error.h"

/* Gives the listening socket that the manager passed, or -1 if it passed none. */
bool manager_take_socket(int *socket_fd, struct error *error);

void manager_notify_ready(void);
void manager_notify_stopping(void);
