#include "daemon/server/dispatch.h"

#include <stdio.h>
#include <unistd.h>

#include "daemon/server/job_request.h"
#include "daemon/server/placement.h"
#include "daemon/server/status.h"
#include "daemon/server/wire.h"
#include "daemon/util.h"

/* A request being handled. */
struct call {
    struct session *session;
    const Sortd__Wire__Request *request;
    const struct packet *packet;
};

static bool send_reply(const struct call *call, Sortd__Wire__Reply reply, int fd)
{
    outbox_send_fd(call->session->outbox, &reply, fd);
    return true;
}

/* These send the reply, with or without a descriptor that they take over, and are true. */
#define REPLY_WITH_FD(call, fd, kind, ...) \
    send_reply(call, (Sortd__Wire__Reply){WIRE_REPLY((call)->request->id, kind), __VA_ARGS__}, fd)
#define REPLY(call, kind, ...) REPLY_WITH_FD(call, PACKET_NO_FD, kind, __VA_ARGS__)
#define REPLY_DONE(call) REPLY(call, _NOT_SET, .error = NULL)

static Sortd__Wire__Exported describe_export(struct sharing *sharing, const struct handout *handout)
{
    return (Sortd__Wire__Exported){
        WIRE_BASE(exported),
        .device_uuid = {UUID_BYTES, sharing->device_uuid},
        .driver_uuid = {UUID_BYTES, sharing->driver_uuid},
        .allocation_bytes = handout->allocation_bytes,
        .memory_type = handout->memory_type,
        .buffer_usage = handout->buffer_usage,
        .dedicated = handout->is_dedicated,
    };
}

/* Handlers. One that returns false has sent no reply ------------------------------------------ */

static bool handle_hello(const struct call *call, struct error *error)
{
    struct session *session = call->session;
    const struct backends *backends = &session->state->backends;
    ProtobufCBinaryData uuids[MAX_DEVICES] = {0};

    if (session->greeted)
        return error_set(error, ERROR_INVALID, "this connection has said hello already");
    if (call->request->hello->version == 0)
        return error_set(error, ERROR_INVALID, "hello has no version; this daemon speaks %d",
                         PROTOCOL_VERSION);
    session->greeted = true;
    snprintf(session->name, sizeof session->name, "%s", call->request->hello->name);

    for (unsigned i = 0; i < backends_device_count(backends); i++)
        if (backends->list[i]->sharing)
            uuids[i] = (ProtobufCBinaryData){UUID_BYTES, backends->list[i]->sharing->device_uuid};

    Sortd__Wire__Welcome welcome = {
        WIRE_BASE(welcome),
        .version = (uint32_t)min_u64(call->request->hello->version, PROTOCOL_VERSION),
        .backend = wire_from_backend(backends->list[0]->kind),
        .n_device_uuids = backends_device_count(backends),
        .device_uuids = uuids,
    };
    return REPLY(call, WELCOME, .welcome = &welcome);
}

static bool handle_register(const struct call *call, struct error *error)
{
    struct session *session = call->session;
    uint64_t size_bytes = call->request->register_buffer->size_bytes;
    int memfd = call->packet->fds[0];
    Sortd__Wire__Buffer wire = {WIRE_BASE(buffer)};
    uint64_t inode;

    if (!store_check_memfd(memfd, size_bytes, &inode, error) ||
        !handle_table_make_room(&session->handles, error))
        return false;

    struct buffer *buffer =
        store_map(session->state->store, session->user, memfd, inode, size_bytes, error);
    return handle_table_add(&session->handles, HANDLE_BUFFER, buffer, &wire.id) &&
           REPLY(call, BUFFER, .buffer = &wire);
}

static bool handle_create(const struct call *call, struct error *error)
{
    const Sortd__Wire__CreateBuffer *create = call->request->create_buffer;
    struct session *session = call->session;
    const struct backends *backends = &session->state->backends;
    struct handout handout = {.fd = PACKET_NO_FD};
    Sortd__Wire__Buffer wire = {WIRE_BASE(buffer)};
    Sortd__Wire__Exported exported;
    unsigned device;

    if (!validate_device(create->device, backends, &device, error))
        return false;

    struct buffer *buffer =
        create->exportable
            ? place_export(session, device, create->size_bytes, &handout, &wire.id, error)
            : place_buffer(session, device, create->size_bytes, &wire.id, error);
    if (!buffer)
        return false;
    wire.device = buffer->backend;
    if (create->exportable) {
        exported = describe_export(backends->list[buffer->backend]->sharing, &handout);
        wire.exported = &exported;
    }
    return REPLY_WITH_FD(call, handout.fd, BUFFER, .buffer = &wire);
}

static bool handle_reserve(const struct call *call, struct error *error)
{
    const Sortd__Wire__Reserve *reserve = call->request->reserve;
    struct session *session = call->session;
    const struct backends *backends = &session->state->backends;
    Sortd__Wire__Reservation wire = {WIRE_BASE(reservation)};
    struct job largest;
    unsigned device;

    if (!validate_reserve(reserve, &session->handles, &largest, error) ||
        !validate_device(reserve->largest->device, backends, &device, error))
        return false;

    struct reservation *reservation = place_reservation(session, device, &largest, &wire.id, error);
    if (!reservation)
        return false;
    wire.backend = wire_from_backend(backends->list[reservation->backend]->kind);
    wire.size_bytes = reservation->scratch->size_bytes;
    return REPLY(call, RESERVATION, .reservation = &wire);
}

static bool handle_semaphore(const struct call *call, struct error *error)
{
    struct session *session = call->session;
    Sortd__Wire__Semaphore wire = {WIRE_BASE(semaphore)};
    struct handout handout;
    unsigned device;

    if (!validate_device(call->request->create_semaphore->device, &session->state->backends,
                         &device, error))
        return false;

    struct semaphore *semaphore = place_semaphore(session, device, &handout, &wire.id, error);
    if (!semaphore)
        return false;

    Sortd__Wire__Exported exported = describe_export(semaphore->sharing, &handout);
    wire.exported = &exported;
    return REPLY_WITH_FD(call, handout.fd, SEMAPHORE, .semaphore = &wire);
}

static bool handle_release(const struct call *call, struct error *error)
{
    return place_release(call->session, call->request->release->id, error) && REPLY_DONE(call);
}

static bool handle_sort(const struct call *call, struct error *error)
{
    const struct handle_table *handles = &call->session->handles;
    struct column columns[MAX_COLUMNS];
    struct job job;
    struct job_options options;

    return validate_sort(call->request->sort, handles, columns, &job, error) &&
           validate_options(call->request->sort, handles, &options, error) &&
           validate_device(call->request->sort->device, &call->session->state->backends,
                           &options.device, error) &&
           job_request_submit(call->session, call->request->id, &job, &options, error);
}

static bool handle_copy(const struct call *call, struct error *error)
{
    struct job job;

    return validate_copy(call->request->copy, &call->session->handles, &job, error) &&
           job_request_submit(call->session, call->request->id, &job,
                              &(struct job_options){.device = ANY_DEVICE}, error);
}

static bool handle_cancel(const struct call *call, struct error *error)
{
    struct session *session = call->session;
    uint64_t id = call->request->cancel->request_id;

    if (id == 0)
        return error_set(error, ERROR_INVALID, "request_id is missing");
    scheduler_cancel(session->state->scheduler, &session->sched, &id);
    return REPLY_DONE(call);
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
    session->state->stopping = true;
    uv_async_send(&session->state->stop);
    return REPLY_DONE(call);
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

static bool check_and_handle(const struct call *call, struct error *error)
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
    if (handler->is_new_work && call->session->state->stopping)
        return error_set(error, ERROR_STOPPING, "the daemon is stopping");
    return handler->handle(call, error);
}

bool dispatch_is_slow(const Sortd__Wire__Request *request)
{
    return handlers[request->kind_case].is_slow;
}

void dispatch_request(struct session *session, const Sortd__Wire__Request *request,
                      const struct packet *packet)
{
    struct error error;

    if (check_and_handle(&(struct call){session, request, packet}, &error))
        return;
    session->state->requests_refused++;
    if (request->kind_case == SORTD__WIRE__REQUEST__KIND_SORT)
        job_request_signal_refused(session, request->sort);
    session_send_error(session, request->id, &error);
}
