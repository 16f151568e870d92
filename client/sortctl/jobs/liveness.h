/*
 * Tells a long job from a daemon that is frozen. While a reply is overdue, the daemon is asked for
 * its status each second, on a second connection. A process watches one client, on one thread.
 */
#pragma once

#include <stdbool.h>

#include "client/lib/sortd.h"

/* Short enough to report a stuck daemon, and long enough for one that must first open its GPU. */
#define SILENCE_LIMIT_S 30

/* Makes the client's calls end in SORTD_E_INTERRUPTED once the daemon is silent for that long. */
void liveness_watch(sortd_client *client, const char *socket_path);

/* Opens the second connection now, for a caller that is about to make the daemon stop listening. */
sortd_error liveness_connect(void);

/* Notes that the daemon has just answered, so there is no need to ask it. */
void liveness_note_reply(void);

/* Like sortd_request_wait(), which the watch does not cover. */
sortd_error liveness_await(sortd_request *request);
