/*
 * Where the daemon's socket is, and how to reach it.
 *
 * The daemon and the library share this, so it keeps no state and prints nothing. Calls return 0,
 * or an errno value once they have put a whole sentence in the endpoint's `problem`.
 */
#pragma once

#include <stdbool.h>
#include <sys/un.h>

#define ENDPOINT_SYSTEM_PATH "/run/sortd/socket"

struct endpoint {
    struct sockaddr_un address; /* its sun_path is a terminated string */
    bool is_users;              /* the user's own path, where only that user may be the server */
    int timeout_ms;             /* for connecting; it starts negative, which means none */
    char problem[240];
};

/* $SORTD_SOCKET, or NULL if that is unset or empty. */
const char *endpoint_named_path(void);

/* Fails with ENAMETOOLONG, or with EINVAL for an empty path. */
int endpoint_init(struct endpoint *endpoint, const char *path);

/*
 * The user's socket: $XDG_RUNTIME_DIR/sortd/socket, or else /tmp/sortd-UID/socket. Its directory is
 * made if `create` is set. Fails with EACCES if the one in /tmp is not the user's alone.
 */
int endpoint_init_user(struct endpoint *endpoint, bool create);

/*
 * Gives a connected socket that is blocking and close-on-exec. Fails with EACCES if the user may
 * not connect, or if someone else serves the user's path; and with ETIMEDOUT.
 */
int endpoint_connect(struct endpoint *endpoint, int *socket_fd);

/* Whether a failure above means only that no daemon is there, so that a search may go on. */
bool endpoint_is_vacant(int failure);
