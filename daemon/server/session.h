/*
 * What one connection's requests mean: each is carried out, or refused, and answered exactly once.
 *
 * A session handles one request at a time, on the event loop or, if the request is slow, on a
 * worker thread. Jobs are answered later, by the lane that ran them.
 */
#pragma once

#include <sys/socket.h>

#include "daemon/server/outbox.h"
#include "daemon/server/service.h"
#include "proto/packet.h"

struct session {
    struct service *service;
    struct outbox *outbox;
    struct ucred client;
    struct user *user;
    uint64_t number;
    char name[64]; /* as the client gave it, so any bytes; only the status shows it */
    bool greeted;
    bool closed;
    TAILQ_ENTRY(session) link;
    struct registry registry;
    struct stream stream;
};

void session_init(struct session *session, struct service *service, struct outbox *outbox,
                  struct ucred client, struct user *user);

/* Cancels the jobs that have not begun and releases all that it holds. It may be called again. */
void session_close(struct session *session);

/* Whether the request must be handled off the event loop. */
bool session_is_slow(const Sortd__Wire__Request *request);

/* The descriptors that came in the request's packet stay the caller's. */
void session_handle(struct session *session, const Sortd__Wire__Request *request,
                    const struct packet *packet);
