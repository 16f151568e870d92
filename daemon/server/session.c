#include "daemon/server/session.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/log.h"
#include "daemon/server/status.h"
#include "daemon/server/validate.h"
#include "daemon/server/wire.h"
#include "daemon/util.h"

/* A request being handled. */
struct call {
    struct session *session;
    const Sortd__Wire__Request *request;
    const struct packet *packet;
};

/* A sort or a copy, from its acceptance to its reply. It holds a reference to each buffer. */
struct order {
    struct task task;
    struct session *session;
    struct charge charge;
};

static Sortd__Wire__Reply reply_to(uint64_t id, Sortd__Wire__Reply__KindCase kind)
{
    Sortd__Wire__Reply reply = SORTD__WIRE__REPLY__INIT;

    reply.id = id;
    reply.kind_case = kind;
    return reply;
}

static void send_done(const struct call *call)
{
    Sortd__Wire__Reply reply = reply_to(call->request->id, SORTD__WIRE__REPLY__KIND__NOT_SET);

    outbox_send(call->session->outbox, &reply);
}

static void send_buffer(const struct call *call, uint64_t buffer_id)
{
    Sortd__Wire__Reply reply = reply_to(call->request->id, SORTD__WIRE__REPLY__KIND_BUFFER);
    Sortd__Wire__Buffer buffer = SORTD__WIRE__BUFFER__INIT;

    buffer.id = buffer_id;
    reply.buffer = &buffer;
    outbox_send(call->session->outbox, &reply);
}

static void send_outcome(const struct order *order)
{
    const struct task *task = &order->task;
    Sortd__Wire__Reply reply = reply_to(task->id, SORTD__WIRE__REPLY__KIND_OUTCOME);
    Sortd__Wire__Outcome outcome = SORTD__WIRE__OUTCOME__INIT;

    outcome.backend = wire_from_backend(task->route.backend);
    if (task->job.kind == JOB_SORT)
        outcome.algorithm = wire_from_algorithm(task->outcome.algorithm);
    outcome.plan_cached = task->outcome.plan_cached;
    outcome.sort_ns = task->outcome.sort_ns;
    outcome.total_ns = now_ns() - task->received_ns;
    reply.outcome = &outcome;
    outbox_send(order->session->outbox, &reply);
}

/* Every error passes through here, so this is where the loss of the device is noticed. */
static void send_error(struct session *session, uint64_t id, const struct error *error)
{
    struct service *service = session->service;

    if (error->code == ERROR_DEVICE_LOST && !atomic_exchange(&service->device_lost, true)) {
        log_error("%s", error->message);
        service->stopping = true;
        uv_async_send(&service->stop);
    } else if (error->code == ERROR_FAILED) {
        log_warning("a request from process %d failed: %s", session->client.pid, error->message);
    } else if (error->code == ERROR_LIMIT) {
        log_warning("refusing process %d: %s", session->client.pid, error->message);
    }
    outbox_send_error(session->outbox, id, error);
}

/* Jobs ---------------------------------------------------------------------------------------- */

static void for_each_buffer(const struct job *job, void (*visit)(struct buffer *buffer))
{
    for (unsigned i = 0; i < JOB_ARRAY_COUNT; i++)
        visit(job_array(job, i).array->buffer);
}

static void order_done(struct task *task)
{
    struct order *order = CONTAINER_OF(task, struct order, task);
    struct session *session = order->session;

    for_each_buffer(&task->job, buffer_unref);
    charge_refund(&order->charge);
    if (task->error.code == ERROR_NONE)
        send_outcome(order);
    else
        send_error(session, task->id, &task->error);
    free(order);
    outbox_end_job(session->outbox);
}

static bool submit(const struct call *call, const struct job *job, struct error *error)
{
    struct session *session = call->session;
    struct order *order = malloc(sizeof *order);
    if (!order)
        return error_set(error, ERROR_NO_MEMORY, "the daemon is out of memory");

    *order = (struct order){
        .task = {.job = *job, .id = call->request->id, .received_ns = now_ns(), .done = order_done},
        .session = session,
    };
    if (!route_job(&session->service->backends, job, &order->task.route, error) ||
        !charge_take(&order->charge, session->user, QUOTA_JOBS, 1, error)) {
        free(order);
        return false;
    }
    for_each_buffer(job, buffer_ref);
    outbox_begin_job(session->outbox);
    scheduler_submit(session->service->scheduler, &session->stream, &order->task);
    return true;
}

/* Handlers, each of which sees to the reply unless it fails ----------------------------------- */

static bool handle_hello(const struct call *call, struct error *error)
{
    struct session *session = call->session;
    Sortd__Wire__Reply reply = reply_to(call->request->id, SORTD__WIRE__REPLY__KIND_WELCOME);
    Sortd__Wire__Welcome welcome = SORTD__WIRE__WELCOME__INIT;

    if (session->greeted)
        return error_set(error, ERROR_INVALID, "this connection has said hello already");
    if (call->request->hello->version == 0)
        return error_set(error, ERROR_INVALID, "hello has no version; this daemon speaks %d",
                         PROTOCOL_VERSION);
    session->greeted = true;
    snprintf(session->name, sizeof session->name, "%s", call->request->hello->name);
    welcome.version = (uint32_t)min_u64(call->request->hello->version, PROTOCOL_VERSION);
    welcome.backend = wire_from_backend(backends_primary(&session->service->backends)->kind);
    reply.welcome = &welcome;
    outbox_send(session->outbox, &reply);
    return true;
}

static bool handle_register(const struct call *call, struct error *error)
{
    uint64_t id;

    if (!registry_add_shared(&call->session->registry, call->packet->fds[0],
                             call->request->register_buffer->size_bytes, &id, error))
        return false;
    send_buffer(call, id);
    return true;
}

static bool handle_create(const struct call *call, struct error *error)
{
    uint64_t id;

    if (!registry_add_device(&call->session->registry, call->request->create_buffer->size_bytes,
                             &id, error))
        return false;
    send_buffer(call, id);
    return true;
}

static bool handle_release(const struct call *call, struct error *error)
{
    if (!registry_release(&call->session->registry, call->request->release_buffer->id, error))
        return false;
    send_done(call);
    return true;
}

static bool handle_sort(const struct call *call, struct error *error)
{
    struct job job;

    return validate_sort(call->request->sort, &call->session->registry, &job, error) &&
           submit(call, &job, error);
}

static bool handle_copy(const struct call *call, struct error *error)
{
    struct job job;

    return validate_copy(call->request->copy, &call->session->registry, &job, error) &&
           submit(call, &job, error);
}

static bool handle_cancel(const struct call *call, struct error *error)
{
    struct session *session = call->session;
    uint64_t id = call->request->cancel->request_id;

    if (id == 0)
        return error_set(error, ERROR_INVALID, "request_id is missing");
    scheduler_cancel(session->service->scheduler, &session->stream, id);
    send_done(call);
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
    send_done(call);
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
    [SORTD__WIRE__REQUEST__KIND_RELEASE_BUFFER] = {.handle = handle_release, .is_slow = true},
    [SORTD__WIRE__REQUEST__KIND_SORT] = {.handle = handle_sort, .is_new_work = true},
    [SORTD__WIRE__REQUEST__KIND_COPY] = {.handle = handle_copy},
    [SORTD__WIRE__REQUEST__KIND_CANCEL] = {.handle = handle_cancel},
    [SORTD__WIRE__REQUEST__KIND_GET_STATUS] = {.handle = handle_status},
    [SORTD__WIRE__REQUEST__KIND_STOP] = {.handle = handle_stop},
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
    registry_init(&session->registry, service->store, user, &service->holdings);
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
    send_error(session, request->id, &error);
}
