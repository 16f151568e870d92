/* The descriptor that event loops poll. Until a caller asks for it, these do nothing. */
#pragma once

#include "client/lib/client.h"

/* False, with errno set, on failure. */
bool events_watch(sortd_client *client, int fd);
void events_unwatch(sortd_client *client, int fd);

/* Makes the descriptor readable if, and only if, a callback is due or a reply has arrived. */
void events_update(sortd_client *client);

void events_close(sortd_client *client);
