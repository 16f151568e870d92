#include "client/lib/handle.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "client/lib/connection.h"
#include "client/lib/request.h"

void handle_init(struct handle *handle, sortd_client *client)
{
    *handle = (struct handle){.client = client, .exported.fd = NO_FD};
}

static sortd_error take_export(struct handle *handle, sortd_request *request,
                               const Sortd__Wire__Exported *wire)
{
    sortd_export *exported = &handle->exported;

    if (!wire || wire->device_uuid.len != sizeof exported->device_uuid ||
        wire->driver_uuid.len != sizeof exported->driver_uuid)
        return fail(handle->client, SORTD_E_FAILED, "sortd did not describe what it exported");
    if (request->fd == NO_FD)
        return fail(handle->client, SORTD_E_LIMIT,
                    "no room for another descriptor: raise the limit on open files (ulimit -n)");

    *exported = (sortd_export){
        .fd = request->fd,
        .allocation_bytes = wire->allocation_bytes,
        .memory_type = wire->memory_type,
        .buffer_usage = wire->buffer_usage,
        .dedicated = wire->dedicated != 0,
    };
    memcpy(exported->device_uuid, wire->device_uuid.data, sizeof exported->device_uuid);
    memcpy(exported->driver_uuid, wire->driver_uuid.data, sizeof exported->driver_uuid);
    request->fd = NO_FD;
    return SORTD_OK;
}

static sortd_error take_answer(struct handle *handle, sortd_request *request)
{
    const Sortd__Wire__Reply *reply = request->reply;

    handle->connection = handle->client->connection;
    if (reply->kind_case == SORTD__WIRE__REPLY__KIND_RESERVATION) {
        handle->id = reply->reservation->id;
        return SORTD_OK;
    }
    if (reply->kind_case == SORTD__WIRE__REPLY__KIND_SEMAPHORE) {
        handle->id = reply->semaphore->id;
        return take_export(handle, request, reply->semaphore->exported);
    }
    handle->id = reply->buffer->id;
    return reply->buffer->exported ? take_export(handle, request, reply->buffer->exported)
                                   : SORTD_OK;
}

sortd_error handle_open(struct handle *handle, Sortd__Wire__Request *message, int fd,
                        Sortd__Wire__Reply__KindCase kind)
{
    sortd_request *request = NULL;
    sortd_error error = request_start(handle->client, message, fd, &request);

    if (!error)
        error = request_expect(request, kind);
    if (!error)
        error = take_answer(handle, request);
    sortd_request_free(request);
    return error;
}

void handle_deinit(struct handle *handle)
{
    sortd_client *client = handle->client;

    if (handle->exported.fd != NO_FD)
        close(handle->exported.fd);
    if (client->socket_fd == NO_FD || handle->connection != client->connection ||
        client->owner != getpid())
        return;

    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    Sortd__Wire__Release release = SORTD__WIRE__RELEASE__INIT;

    release.id = handle->id;
    message.kind_case = SORTD__WIRE__REQUEST__KIND_RELEASE;
    message.release = &release;

    /* If this fails, the daemon lets go of the thing when the connection ends. */
    connection_send(client, &message, NO_FD);
}

sortd_error handle_check(sortd_client *client, const struct handle *handle, const char *name)
{
    if (handle->client != client)
        return fail(client, SORTD_E_INVALID, "%s: it belongs to another client", name);
    if (handle->connection != client->connection)
        return fail(client, SORTD_E_INVALID,
                    "%s: it belongs to an earlier connection; create it again", name);
    return connection_check(client);
}

sortd_error handle_export(const struct handle *handle, sortd_export *exported)
{
    sortd_client *client = handle->client;
    sortd_export known = handle->exported;

    if (exported->struct_size < SIZE_THROUGH(sortd_export, dedicated) ||
        exported->struct_size > MOST_STRUCT_BYTES)
        return fail(client, SORTD_E_INVALID,
                    "the export's struct_size is %u; set it to sizeof(sortd_export)",
                    exported->struct_size);
    if (known.fd == NO_FD)
        return fail(client, SORTD_E_INVALID, "the buffer was not created SORTD_BUFFER_EXPORTABLE");

    known.fd = fcntl(known.fd, F_DUPFD_CLOEXEC, 0);
    if (known.fd < 0)
        return fail(client, system_error(), "cannot duplicate a descriptor: %m");
    known.struct_size = exported->struct_size;
    memset(exported, 0, known.struct_size);
    memcpy(exported, &known, least(known.struct_size, sizeof known));
    return SORTD_OK;
}
