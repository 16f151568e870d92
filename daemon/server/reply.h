/* A session's answers, put into the protocol's words. Any thread may send one. */
#pragma once

#include "daemon/server/session.h"

void reply_done(struct session *session, uint64_t request_id);
void reply_welcome(struct session *session, uint64_t request_id, uint32_t version);
void reply_outcome(struct session *session, const struct task *task);
void reply_reservation(struct session *session, uint64_t request_id, uint64_t id);

/* These take over the handout's descriptor. A buffer's handout may be NULL. */
void reply_buffer(struct session *session, uint64_t request_id, uint64_t id,
                  const struct handout *handout);
void reply_semaphore(struct session *session, uint64_t request_id, uint64_t id,
                     const struct handout *handout);

/* Every error passes through here, so this is where the loss of the device is noticed. */
void reply_error(struct session *session, uint64_t request_id, const struct error *error);
