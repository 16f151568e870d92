/* Semaphores. The library only names them: the caller's GPU and the daemon do the rest. */
#include <stdlib.h>

#include "client/lib/handle.h"

sortd_error sortd_semaphore_new(sortd_client *client, uint32_t flags, sortd_semaphore **semaphore)
{
    Sortd__Wire__Request message = SORTD__WIRE__REQUEST__INIT;
    Sortd__Wire__CreateSemaphore create = SORTD__WIRE__CREATE_SEMAPHORE__INIT;

    if (flags)
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no semaphore flags 0x%x",
                    flags);

    sortd_semaphore *created = calloc(1, sizeof *created);
    if (!created)
        return fail(client, SORTD_E_NO_MEMORY, "out of memory");
    handle_init(&created->handle, client);
    LIST_INSERT_HEAD(&client->semaphores, created, link);

    message.kind_case = SORTD__WIRE__REQUEST__KIND_CREATE_SEMAPHORE;
    message.create_semaphore = &create;
    sortd_error error =
        handle_open(&created->handle, &message, NO_FD, SORTD__WIRE__REPLY__KIND_SEMAPHORE);
    if (error) {
        sortd_semaphore_free(created);
        return error;
    }
    *semaphore = created;
    return SORTD_OK;
}

void sortd_semaphore_free(sortd_semaphore *semaphore)
{
    if (!semaphore)
        return;
    handle_deinit(&semaphore->handle);
    LIST_REMOVE(semaphore, link);
    free(semaphore);
}

sortd_error sortd_semaphore_export(const sortd_semaphore *semaphore, sortd_export *exported)
{
    return handle_export(&semaphore->handle, exported);
}
