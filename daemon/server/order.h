/*
 * A sort or a copy, from its acceptance to its reply. It holds a reference to all that it uses.
 * However it ends, its semaphore is signalled before its reply is sent: a GPU may be waiting.
 */
#pragma once

#include "daemon/server/session.h"
#include "daemon/server/validate.h"

/* Sees to the reply, unless it fails. */
bool order_submit(struct session *session, uint64_t request_id, const struct job *job,
                  const struct terms *terms, struct error *error);

/* Signals for a sort that was refused, in its turn, unless the signal itself is at fault. */
void order_signal_refused(struct session *session, const Sortd__Wire__Sort *sort);
