/* A client's socket: requests go out, and each reply ends the request that it names. */
#pragma once

#include "client/lib/client.h"

/* Takes over a connected socket, whatever the result. */
sortd_error connection_open(sortd_client *client, int socket_fd);

/* Ends every request in flight, and keeps the reason for their messages. */
void connection_close(sortd_client *client, const char *reason);

/* Fails unless the client is connected. */
sortd_error connection_check(sortd_client *client);

/* Numbers a message and sends it, with fd unless that is NO_FD. */
sortd_error connection_send(sortd_client *client, Sortd__Wire__Request *message, int fd);

/*
 * Waits for one reply and takes it in, or finds the connection lost. Returns 0 for either, else
 * EAGAIN when the time is up, or EINTR.
 */
int connection_receive(sortd_client *client, int timeout_ms);

/* Waits for one reply and takes it in, unless the connection is lost or the client gives up. */
void connection_await(sortd_client *client);

/* Takes in the replies that have arrived, if it is connected. */
void connection_catch_up(sortd_client *client);
