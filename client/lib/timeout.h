/* Waits on the socket within the limits that the client's time-out and interrupt function set. */
#pragma once

#include "client/lib/internal.h"

int64_t now_us(void);

/* Rounded up, and 0 once the time has come. */
int ms_until(int64_t time_us);

/* Whether a wait must use timeout_poll(): a time-out, an interrupt function or polling applies. */
bool timeout_applies(const sortd_client *client);

/* Waits for one of these poll() events. Otherwise it is SORTD_E_TIMEOUT or SORTD_E_INTERRUPTED. */
sortd_error timeout_poll(sortd_client *client, short events);
