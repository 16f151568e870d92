/* The metrics that a status request returns. It runs on the event loop. */
#pragma once

#include "daemon/server/outbox.h"
#include "daemon/server/service.h"

void status_send(const struct service *service, struct outbox *outbox, uint64_t request_id);
