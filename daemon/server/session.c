#include "daemon/server/session.h"

#include <stdio.h>
#include <unistd.h>

#include "daemon/server/order.h"
#include "daemon/server/reply.h"
#include "daemon/server/status.h"
#include "daemon/server/wire.h"
#include "daemon/util.h"

/* A request being handled. */
struct call {
    struct session *session;
    const Sortd__Wire__Request *request;
    const struct packet *packet;
};

/* Handlers, each of which sees to the reply unless it fails ----------------------------------- */

static bool handle_hello(const struct call *call, struct error *error)
{
    struct session *session = call->session;

    if (session->greeted)
        return error_set(error, ERROR_INVALID, "this connection has said hello already");
    if (call->request->hello->version == 0)
        return error_set(error, ERROR_INVALID, "hello has no version; this daemon speaks %d",
                         PROTOCOL_VERSION);
    session->greeted = true;
    snprintf(session->name, sizeof session->name, "%s", call->request->hello->name);
    reply_welcome(session, call->request->id,
                  (uint32_t)min_u64(call->request->hello->version, PROTOCOL_VERSION));
    return true;
}

static bool handle_register(const struct call *call, struct error *error)
{
    uint64_t id;

    if (!registry_add_shared(&call->session->registry, call->packet->fds[0],
                             call->request->register_buffer->size_bytes, &id, error))
        return false;
    reply_buffer(call->session, call->request->id, id, NULL);
    return true;
}

static bool handle_create(const struct call *call, struct error *error)
{
    const Sortd__Wire__CreateBuffer *create = call->request->create_buffer;
    struct registry *registry = &call->session->registry;
    struct handout handout;
    uint64_t id;

    if (create->exportable
            ? !registry_add_exported(registry, create->size_bytes, &id, &handout, error)
            : !registry_add_device(registry, create->size_bytes, &id, error))
        return false;
    reply_buffer(call->session, call->request->id, id, create->exportable ? &handout : NULL);
    return true;
}

static bool handle_reserve(const struct call *call, struct error *error)
{
    struct registry *registry = &call->session->registry;
    struct job largest;
    uint64_t id;

    if (!validate_reserve(call->request->reserve, registry, &largest, error) ||
        !registry_add_reservation(registry, &largest, &id, error))
        return false;
    reply_reservation(call->session, call->request->id, id);
    return true;
}

static bool handle_semaphore(const struct call *call, struct error *error)
{
    struct handout handout;
    uint64_t id;

    if (!registry_add_semaphore(&call->session->registry, &id, &handout, error))
        return false;
    reply_semaphore(call->session, call->request->id, id, &handout);
    return true;
}

static bool handle_release(const struct call *call, struct error *error)
{
    if (!registry_release(&call->session->registry, call->request->release->id, error))
        return false;
    reply_done(call->session, call->request->id);
    return true;
}

static bool handle_sort(const struct call *call, struct error *error)
{
    const struct registry *registry = &call->session->registry;
    struct job job;
    struct terms terms;

    return validate_sort(call->request->sort, registry, &job, error) &&
           validate_terms(call->request->sort, registry, &terms, error) &&
           order_submit(call->session, call->request->id, &job, &terms, error);
}

static bool handle_copy(const struct call *call, struct error *error)
{
    struct job job;

    return validate_copy(call->request->copy, &call->session->registry, &job, error) &&
           order_submit(call->session, call->request->id, &job, &(struct terms){0}, error);
}

static bool handle_cancel(const struct call *call, struct error *error)
{
    struct session *session = call->session;
    uint64_t id = call->request->cancel->request_id;

    if (id == 0)
        return error_set(error, ERROR_INVALID, "request_id is missing");
    scheduler_cancel(session->service->scheduler, &session->stream, id);
    reply_done(call->session, call->request->id);
    return true;
}

static bool handle_status(const struct call *call, struct error *error)
{
    return status_send(call->session, call->request->id, call->request->get_status->cursor, error);
}

static bool handle_stop(const struct call *call, struct error *error)
{
    struct session *session = call->session;

    if (!session->user->is_trusted)
        return error_set(error, ERROR_DENIED, "only user %u and root may stop this daemon",
                         geteuid());
    session->service->stopping = true;
    uv_async_send(&session->service->stop);
    reply_done(call->session, call->request->id);
    return true;
}

struct handler {
    bool (*handle)(const struct call *call, struct error *error);
    size_t fd_count;
    bool is_slow;
    bool is_new_work; /* a copy is not: it lets a client fetch the result of its last sort */
};

static const struct handler handlers[] = {
    [SORTD__WIRE__REQUEST__KIND_HELLO] = {.handle = handle_hello},
    [SORTD__WIRE__REQUEST__KIND_REGISTER_BUFFER] = {.handle = handle_register,
                                                    .fd_count = 1,
                                                    .is_slow = true},
    [SORTD__WIRE__REQUEST__KIND_CREATE_BUFFER] = {.handle = handle_create,
                                                  .is_slow = true,
                                                  .is_new_work = true},
    [SORTD__WIRE__REQUEST__KIND_RELEASE] = {.handle = handle_release, .is_slow = true},
    [SORTD__WIRE__REQUEST__KIND_SORT] = {.handle = handle_sort, .is_new_work = true},
    [SORTD__WIRE__REQUEST__KIND_COPY] = {.handle = handle_copy},
    [SORTD__WIRE__REQUEST__KIND_CANCEL] = {.handle = handle_cancel},
    [SORTD__WIRE__REQUEST__KIND_GET_STATUS] = {.handle = handle_status},
    [SORTD__WIRE__REQUEST__KIND_STOP] = {.handle = handle_stop},
    [SORTD__WIRE__REQUEST__KIND_RESERVE] = {.handle = handle_reserve,
                                            .is_slow = true,
                                            .is_new_work = true},
    [SORTD__WIRE__REQUEST__KIND_CREATE_SEMAPHORE] = {.handle = handle_semaphore,
                                                     .is_slow = true,
                                                     .is_new_work = true},
};

static bool dispatch(const struct call *call, struct error *error)
{
    const struct handler *handler = &handlers[call->request->kind_case];
    const struct packet *packet = call->packet;

    if (!wire_check_known(&call->request->base, error))
        return false;
    if (!handler->handle)
        return error_set(error, ERROR_INVALID, "the request asks for nothing");
    if (!call->session->greeted && handler->handle != handle_hello)
        return error_set(error, ERROR_INVALID, "the first request must be hello");
    if (packet->fds_lost && packet->fd_count < PACKET_MAX_FDS)
        return error_set(error, ERROR_LIMIT, "the daemon has no room for another descriptor");
    if (packet->fd_count != handler->fd_count)
        return error_set(error, ERROR_INVALID, "this request takes %s descriptor",
                         handler->fd_count ? "exactly one" : "no");
    if (handler->is_new_work && call->session->service->stopping)
        return error_set(error, ERROR_STOPPING, "the daemon is stopping");
    return handler->handle(call, error);
}

void session_init(struct session *session, struct service *service, struct outbox *outbox,
                  struct ucred client, struct user *user)
{
    *session = (struct session){
        .service = service,
        .outbox = outbox,
        .client = client,
        .user = user,
        .number = ++service->last_session_number,
    };
    registry_init(&session->registry, &service->backends, service->store, user, &service->holdings);
    scheduler_init_stream(&session->stream, &user->party);
    TAILQ_INSERT_TAIL(&service->sessions, session, link);
}

void session_close(struct session *session)
{
    if (session->closed)
        return;
    session->closed = true;
    TAILQ_REMOVE(&session->service->sessions, session, link);
    scheduler_cancel_all(session->service->scheduler, &session->stream);
    registry_clear(&session->registry);
}

bool session_is_slow(const Sortd__Wire__Request *request)
{
    return handlers[request->kind_case].is_slow;
}

void session_handle(struct session *session, const Sortd__Wire__Request *request,
                    const struct packet *packet)
{
    struct error error;

    if (dispatch(&(struct call){session, request, packet}, &error))
        return;
    session->service->requests_refused++;
    if (request->kind_case == SORTD__WIRE__REQUEST__KIND_SORT)
        order_signal_refused(session, request->sort);
    reply_error(session, request->id, &error);
}
