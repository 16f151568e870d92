/* Sleeps until a feed may have more to read, or SIGINT or SIGTERM asks the stream to stop. */
#pragma once

#include <poll.h>

#include "client/sortctl/base/util.h"

/* From now on, the first such signal is only noted. A second one ends the process. */
void wait_catch_signals(void);
bool wait_is_stopped(void);

/* fds has room for one more. The timeout may be infinite. */
void wait_for_input(struct pollfd *fds, size_t count, double timeout_ms);
