/*
 * A shared buffer keeps no descriptor open, since its mapping keeps the memory alive. The protocol
 * has no empty buffers, so an empty one is one byte long in the daemon.
 */
#include "client/lib/buffer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/lib/connection.h"
#include "client/lib/device.h"
#include "client/lib/errors.h"
#include "client/lib/handle.h"

#define MIN_STAGING_BYTES (64 * KIB)

static uint64_t nonempty(uint64_t size_bytes)
{
    return size_bytes ? size_bytes : 1;
}

/* Creates the daemon's side: a shared buffer if there is a memfd, and otherwise a device buffer. */
static sortd_error open_in_daemon(sortd_buffer *buffer, int memfd, int device, uint32_t flags)
{
    uint64_t size_bytes = nonempty(buffer->size_bytes);
    Sortd__Wire__Device wire;
    Sortd__Wire__RegisterBuffer share = {WIRE(register_buffer), .size_bytes = size_bytes};
    Sortd__Wire__CreateBuffer create = {WIRE(create_buffer), .size_bytes = size_bytes,
                                        .exportable = (flags & SORTD_BUFFER_EXPORTABLE) != 0,
                                        .device =
                                            device_to_wire(buffer->handle.client, device, &wire)};
    Sortd__Wire__Request *message = memfd == NO_FD
                                        ? WIRE_REQUEST(CREATE_BUFFER, .create_buffer = &create)
                                        : WIRE_REQUEST(REGISTER_BUFFER, .register_buffer = &share);

    return handle_open(&buffer->handle, message, memfd, SORTD__WIRE__REPLY__KIND_BUFFER);
}

/* Also touches every page. A page that the daemon touched first would be charged to the daemon. */
static sortd_error map(sortd_buffer *buffer, int memfd)
{
    uint64_t host_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    if (buffer->size_bytes > min_u64(host_bytes, SIZE_MAX))
        return fail(buffer->handle.client, SORTD_E_NO_MEMORY,
                    "cannot share %" PRIu64 " MiB: this machine has %" PRIu64 " MiB of memory",
                    div_round_up(buffer->size_bytes, MIB), host_bytes / MIB);

    void *data = mmap(NULL, nonempty(buffer->size_bytes), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_POPULATE, memfd, 0);
    if (data == MAP_FAILED)
        return fail(buffer->handle.client, error_from_errno(),
                    "cannot map %" PRIu64 " bytes to share: %m", buffer->size_bytes);
    buffer->data = data;
    return SORTD_OK;
}

static sortd_error buffer_create(sortd_client *client, int memfd, int device, uint64_t size_bytes,
                                 uint32_t flags, sortd_buffer **buffer)
{
    sortd_error error = connection_check(client);
    if (error)
        return error;

    sortd_buffer *created = handle_new(client, &client->buffers, sizeof *created);
    if (!created)
        return SORTD_E_NO_MEMORY;
    created->size_bytes = size_bytes;

    if (memfd != NO_FD)
        error = map(created, memfd);
    if (!error)
        error = open_in_daemon(created, memfd, device, flags);
    if (error) {
        sortd_buffer_free(created);
        return error;
    }
    *buffer = created;
    return SORTD_OK;
}

static sortd_error buffer_create_shared(sortd_client *client, uint64_t size_bytes,
                                        sortd_buffer **buffer)
{
    struct rlimit file_limit;
    sortd_error error;

    if (size_bytes > INT64_MAX)
        return fail(client, SORTD_E_NO_MEMORY, "no machine has %" PRIu64 " bytes to share",
                    size_bytes);

    /* Growing a memfd past this limit would raise SIGXFSZ in the caller. */
    if (getrlimit(RLIMIT_FSIZE, &file_limit) == 0 && nonempty(size_bytes) > file_limit.rlim_cur)
        return fail(client, SORTD_E_LIMIT,
                    "cannot share %" PRIu64 " bytes: raise the limit on file size (ulimit -f)",
                    size_bytes);

    int memfd = memfd_create("sortd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (memfd < 0 || ftruncate(memfd, (off_t)nonempty(size_bytes)) < 0 ||
        fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        error = fail(client, error_from_errno(), "cannot create memory to share: %m");
    else
        error = buffer_create(client, memfd, SORTD_ANY_DEVICE, size_bytes, 0, buffer);
    if (memfd >= 0)
        close(memfd);
    return error;
}

static sortd_error check_buffer_flags(sortd_client *client, sortd_buffer_kind kind, uint32_t flags)
{
    sortd_error error = check_flags(client, "buffer", flags, SORTD_BUFFER_EXPORTABLE);

    if (!error && flags && kind == SORTD_BUFFER_SHARED)
        return fail(client, SORTD_E_INVALID, "only a device buffer can be SORTD_BUFFER_EXPORTABLE");
    return error;
}

sortd_error sortd_buffer_new(sortd_client *client, sortd_buffer_kind kind, uint64_t size_bytes,
                             uint32_t flags, sortd_buffer **buffer)
{
    sortd_error error = check_buffer_flags(client, kind, flags);

    if (error)
        return error;
    if (kind == SORTD_BUFFER_SHARED)
        return buffer_create_shared(client, size_bytes, buffer);
    if (kind == SORTD_BUFFER_DEVICE)
        return buffer_create(client, NO_FD, client->device, size_bytes, flags, buffer);
    return fail(client, kind ? SORTD_E_UNSUPPORTED : SORTD_E_INVALID,
                "this library knows no buffer kind %d", kind);
}

sortd_error buffer_new_on_device(sortd_client *client, int device, uint64_t size_bytes,
                                 sortd_buffer **buffer)
{
    return buffer_create(client, NO_FD, device, size_bytes, 0, buffer);
}

sortd_error sortd_buffer_from_memfd(sortd_client *client, int memfd, uint64_t size_bytes,
                                    uint32_t flags, sortd_buffer **buffer)
{
    struct stat status;
    int seals = fcntl(memfd, F_GET_SEALS);
    sortd_error error = check_buffer_flags(client, SORTD_BUFFER_SHARED, flags);

    if (error)
        return error;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || (seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)))
        return fail(client, SORTD_E_INVALID,
                    "descriptor %d is not a writable memfd that is sealed with F_SEAL_SHRINK",
                    memfd);
    if (fstat(memfd, &status) < 0)
        return fail(client, error_from_errno(), "cannot examine the memfd: %m");
    if ((uint64_t)status.st_size < nonempty(size_bytes))
        return fail(client, SORTD_E_INVALID, "the memfd holds %jd bytes, not %" PRIu64,
                    (intmax_t)status.st_size, nonempty(size_bytes));
    return buffer_create(client, memfd, SORTD_ANY_DEVICE, size_bytes, 0, buffer);
}

void sortd_buffer_free(sortd_buffer *buffer)
{
    if (!buffer)
        return;
    if (buffer->data)
        munmap(buffer->data, nonempty(buffer->size_bytes));
    handle_free(&buffer->handle);
}

void *sortd_buffer_data(const sortd_buffer *buffer)
{
    return buffer->data;
}

uint64_t sortd_buffer_size(const sortd_buffer *buffer)
{
    return buffer->size_bytes;
}

int sortd_buffer_device(const sortd_buffer *buffer)
{
    return buffer->data ? SORTD_ANY_DEVICE : buffer->handle.device;
}

sortd_error sortd_buffer_export(const sortd_buffer *buffer, sortd_export *exported)
{
    return handle_export(&buffer->handle, exported);
}

sortd_buffer *buffer_containing(sortd_client *client, const void *memory, uint64_t size_bytes)
{
    for (struct client_handle *handle = LIST_FIRST(&client->buffers); handle;
         handle = LIST_NEXT(handle, link)) {
        sortd_buffer *buffer = (sortd_buffer *)handle;
        uint64_t offset = (uintptr_t)memory - (uintptr_t)buffer->data;

        if (buffer->data && handle->connection == client->connection &&
            offset < buffer->size_bytes && size_bytes <= buffer->size_bytes - offset)
            return buffer;
    }
    return NULL;
}

sortd_error buffer_get_staging(sortd_client *client, uint64_t size_bytes, sortd_buffer **staging)
{
    if (!client->staging || client->staging->size_bytes < size_bytes ||
        client->staging->handle.connection != client->connection) {
        uint64_t grown_bytes = MIN_STAGING_BYTES;

        while (grown_bytes < size_bytes)
            grown_bytes *= 2;
        sortd_buffer_free(client->staging);
        client->staging = NULL;

        sortd_error error = buffer_create_shared(client, grown_bytes, &client->staging);
        if (error)
            return error;
    }
    *staging = client->staging;
    return SORTD_OK;
}
