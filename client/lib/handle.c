#include "client/lib/handle.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/lib/call.h"
#include "client/lib/connection.h"
#include "client/lib/errors.h"

void *handle_new(sortd_client *client, struct client_handle_list *list, size_t size_bytes)
{
    struct client_handle *handle = calloc(1, size_bytes);
    if (!handle)
        return fail(client, NULL, "out of memory");

    handle->client = client;
    handle->exported.fd = NO_FD;
    LIST_INSERT_HEAD(list, handle, link);
    return handle;
}

static sortd_error take_export(struct client_handle *handle, sortd_request *request,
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

static sortd_error take_id(struct client_handle *handle, sortd_request *request)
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
    handle->device = (int)reply->buffer->device;
    return reply->buffer->exported ? take_export(handle, request, reply->buffer->exported)
                                   : SORTD_OK;
}

sortd_error handle_open(struct client_handle *handle, Sortd__Wire__Request *message, int fd,
                        Sortd__Wire__Reply__KindCase kind)
{
    sortd_request *request;
    sortd_error error = call_daemon(handle->client, message, fd, kind, &request);
    if (error)
        return error;

    error = take_id(handle, request);
    sortd_request_free(request);
    return error;
}

void handle_free(struct client_handle *handle)
{
    sortd_client *client = handle->client;
    Sortd__Wire__Release release = {WIRE(release), .id = handle->id};

    if (handle->exported.fd != NO_FD)
        close(handle->exported.fd);

    /* If this send fails, the daemon releases the id when the connection ends. */
    if (client->socket_fd != NO_FD && handle->connection == client->connection &&
        client->owner == getpid())
        connection_send(client, WIRE_REQUEST(RELEASE, .release = &release), NO_FD);
    LIST_REMOVE(handle, link);
    free(handle);
}

sortd_error handle_check(sortd_client *client, const struct client_handle *handle, const char *name)
{
    if (handle->client != client)
        return fail(client, SORTD_E_INVALID, "%s: it belongs to another client", name);
    if (handle->connection != client->connection)
        return fail(client, SORTD_E_INVALID,
                    "%s: it belongs to an earlier connection; create it again", name);
    return connection_check(client);
}

sortd_error handle_export(const struct client_handle *handle, sortd_export *exported)
{
    sortd_client *client = handle->client;
    sortd_export known = handle->exported;

    sortd_error error = check_struct_size(client, "export", exported->struct_size,
                                          SIZE_THROUGH(sortd_export, dedicated));
    if (error)
        return error;
    if (known.fd == NO_FD)
        return fail(client, SORTD_E_INVALID, "the buffer was not created SORTD_BUFFER_EXPORTABLE");

    known.fd = fcntl(known.fd, F_DUPFD_CLOEXEC, 0);
    if (known.fd < 0)
        return fail(client, error_from_errno(), "cannot duplicate a descriptor: %m");
    known.struct_size = exported->struct_size;
    copy_struct(exported, known.struct_size, &known, sizeof known);
    return SORTD_OK;
}
