#include "daemon/server/session.h"

#include <stdatomic.h>

#include "daemon/log.h"

void session_init(struct session *session, struct server_state *state, struct outbox *outbox,
                  struct ucred client, struct user *user)
{
    *session = (struct session){
        .state = state,
        .outbox = outbox,
        .client = client,
        .user = user,
        .number = ++state->last_session_number,
        .handles = {.store = state->store, .totals = &state->handle_totals},
    };
    sched_client_init(&session->sched, &user->sched);
    TAILQ_INSERT_TAIL(&state->sessions, session, link);
}

void session_close(struct session *session)
{
    if (session->closed)
        return;
    session->closed = true;
    TAILQ_REMOVE(&session->state->sessions, session, link);
    scheduler_cancel(session->state->scheduler, &session->sched, NULL);
    scheduler_expect_nothing(session->state->scheduler, &session->sched);
    handle_table_clear(&session->handles);
}

void session_send_error(struct session *session, uint64_t request_id, const struct error *error)
{
    struct server_state *state = session->state;

    if (error->code == ERROR_DEVICE_LOST && !atomic_exchange(&state->device_lost, true)) {
        log_error("%s", error->message);
        state->stopping = true;
        uv_async_send(&state->stop);
    } else if (error->code == ERROR_FAILED || error->code == ERROR_VERIFY_FAILED) {
        log_warning("a request from process %d failed: %s", session->client.pid, error->message);
    } else if (error->code == ERROR_LIMIT) {
        log_warning("refusing process %d: %s", session->client.pid, error->message);
    }
    outbox_send_error(session->outbox, request_id, error);
}
