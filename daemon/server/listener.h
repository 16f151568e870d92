/*
 * The listening socket and its name in the file system. It is opened before any thread starts.
 * The only file that is ever replaced is a socket that nothing listens on.
 */
#pragma once

#include <sys/stat.h>

#include "daemon/error.h"
#include "proto/endpoint.h"

struct listener {
    int fd; /* -1 when closed */
    struct endpoint endpoint;
    bool owns_name; /* not if the service manager made the socket */
    struct stat name;
};

/* Takes the service manager's socket, else path, else $SORTD_SOCKET, else the user's path. */
bool listener_open(struct listener *listener, const char *path, struct error *error);

/*
 * Gives up the name, so that another daemon can start. Returns true if clients that have connected
 * already are now this daemon's to accept, and false if the service manager keeps them waiting.
 */
bool listener_withdraw(struct listener *listener);

/* Withdraws too. It may be called again. */
void listener_close(struct listener *listener);
