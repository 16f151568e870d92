/* Waiting for the daemon in calls that have no time-out of their own. */
#pragma once

#include "client/lib/client.h"

int64_t now_us(void);

/* Rounded up, and 0 once the time has come. */
int ms_until(int64_t time_us);

/* Whether a wait can end in any way but by the daemon's doing. */
bool patience_is_limited(const sortd_client *client);

/* Waits for one of these poll() events on the socket, or else gives up and disconnects. */
void patience_await(sortd_client *client, short events);

/* Whether that is how the last connection ended. */
bool patience_ran_out(const sortd_client *client);

/* What a blocking call returns when the connection has ended under it. */
sortd_error patience_explain_loss(sortd_client *client);
