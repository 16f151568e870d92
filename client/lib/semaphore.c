/* Creates and exports semaphores. Only the daemon and the caller's GPU wait for or signal them. */
#include "client/lib/device.h"
#include "client/lib/errors.h"
#include "client/lib/handle.h"

sortd_error sortd_semaphore_new(sortd_client *client, uint32_t flags, sortd_semaphore **semaphore)
{
    Sortd__Wire__Device device;
    Sortd__Wire__CreateSemaphore create = {
        WIRE(create_semaphore), .device = device_to_wire(client, client->device, &device)};

    sortd_error error = check_flags(client, "semaphore", flags, 0);
    if (error)
        return error;

    sortd_semaphore *created = handle_new(client, &client->other_handles, sizeof *created);
    if (!created)
        return SORTD_E_NO_MEMORY;

    error =
        handle_open(&created->handle, WIRE_REQUEST(CREATE_SEMAPHORE, .create_semaphore = &create),
                    NO_FD, SORTD__WIRE__REPLY__KIND_SEMAPHORE);
    if (error)
        sortd_semaphore_free(created);
    else
        *semaphore = created;
    return error;
}

void sortd_semaphore_free(sortd_semaphore *semaphore)
{
    if (semaphore)
        handle_free(&semaphore->handle);
}

sortd_error sortd_semaphore_export(const sortd_semaphore *semaphore, sortd_export *exported)
{
    return handle_export(&semaphore->handle, exported);
}
