/* A request's life, from being sent to being freed. */
#pragma once

#include "client/lib/client.h"

/* Sends a message, with fd unless that is NO_FD. */
sortd_error request_start(sortd_client *client, Sortd__Wire__Request *message, int fd,
                          sortd_request **request);

/* Takes over the reply, which is NULL if the connection was lost. */
void request_end(sortd_request *request, Sortd__Wire__Reply *reply);

/* Waits for the end, through any signals. */
void request_settle(sortd_request *request);

/* The same, and returns the result. */
sortd_error request_finish(sortd_request *request);

/* The same, and fails unless the reply is of this kind. */
sortd_error request_expect(sortd_request *request, Sortd__Wire__Reply__KindCase kind);

/* Waits for every request that uses the buffer. Fails only if the client gives up. */
sortd_error request_settle_users(const sortd_buffer *buffer);

/* Sends a message and waits for a reply of the given kind, which the caller frees. */
sortd_error request_call(sortd_client *client, Sortd__Wire__Request *message,
                         Sortd__Wire__Reply__KindCase kind, Sortd__Wire__Reply **reply);

/* Frees every request, once none is in flight. */
void request_free_all(sortd_client *client);

sortd_error reply_result(const Sortd__Wire__Reply *reply);

/* Whether a caller's outcome, which may be NULL, can be filled in. */
sortd_error outcome_check(sortd_client *client, const sortd_outcome *outcome);
