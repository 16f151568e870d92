/* The service manager, if systemd started the daemon and libsystemd was there to build with. */
#pragma once

#include <stdint.h>

#include "daemon/error.h"

/* Gives the listening socket that the manager passed, or -1 if it passed none. */
bool manager_take_socket(int *socket_fd, struct error *error);

/* How long the manager waits to hear that the daemon is alive. 0 if it does not ask. */
uint64_t manager_watchdog_ms(void);

void manager_notify_ready(void);
void manager_notify_alive(void);
void manager_notify_stopping(void);
