/* What buffers, reservations and semaphores have in common: the daemon holds each under an id. */
#pragma once

#include "client/lib/client.h"

void handle_init(struct handle *handle, sortd_client *client);

/* Sends the message that makes the thing, with fd unless that is NO_FD, and notes the answer. */
sortd_error handle_open(struct handle *handle, Sortd__Wire__Request *message, int fd,
                        Sortd__Wire__Reply__KindCase kind);

/* Tells the daemon, unless it was never opened or its connection has ended. */
void handle_deinit(struct handle *handle);

/* Fails unless the client's connection knows the thing. name says which one it is. */
sortd_error handle_check(sortd_client *client, const struct handle *handle, const char *name);

sortd_error handle_export(const struct handle *handle, sortd_export *exported);
