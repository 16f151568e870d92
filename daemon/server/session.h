/*
 * What the server keeps for one client: who it is, what it holds and its jobs in the scheduler.
 * One thread uses a session at a time, except that any thread may send its replies.
 */
#pragma once

#include <sys/socket.h>

#include "daemon/server/outbox.h"
#include "daemon/server/server_state.h"

struct session {
    struct server_state *state;
    struct outbox *outbox;
    struct ucred client;
    struct user *user;
    uint64_t number;
    char name[64]; /* as the client gave it, so any bytes; only the status shows it */
    bool greeted;  /* it has sent hello */
    bool closed;
    TAILQ_ENTRY(session) link;
    struct handle_table handles;
    unsigned placed_device; /* of the handles in its table's placed_count */
    struct sched_client sched;
};

void session_init(struct session *session, struct server_state *state, struct outbox *outbox,
                  struct ucred client, struct user *user);

/* Cancels the jobs that have not begun and releases all that it holds. It may be called again. */
void session_close(struct session *session);

/* Every error reply passes through here, so this is where the loss of the device is noticed. */
void session_send_error(struct session *session, uint64_t request_id, const struct error *error);
