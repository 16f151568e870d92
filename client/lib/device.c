#include "client/lib/device.h"

#include <string.h>

#include "client/lib/connection.h"
#include "client/lib/errors.h"

static const uint8_t no_uuid[UUID_BYTES];

void devices_init(sortd_client *client, const Sortd__Wire__Welcome *welcome)
{
    size_t listed = min_u64(welcome->n_device_uuids, MAX_DEVICES);

    client->device = SORTD_ANY_DEVICE;
    client->device_count = listed ? (int)listed : 1;
    memset(client->device_uuids, 0, sizeof client->device_uuids);
    for (size_t i = 0; i < listed; i++)
        if (welcome->device_uuids[i].len == UUID_BYTES)
            memcpy(client->device_uuids[i], welcome->device_uuids[i].data, UUID_BYTES);
}

Sortd__Wire__Device *device_to_wire(const sortd_client *client, int device,
                                    Sortd__Wire__Device *wire)
{
    if (device == SORTD_ANY_DEVICE || client->device_count <= 1)
        return NULL;
    *wire = (Sortd__Wire__Device){WIRE(device), .index = (uint32_t)device};
    return wire;
}

int sortd_client_device_count(const sortd_client *client)
{
    return client->socket_fd == NO_FD ? 0 : client->device_count;
}

sortd_error sortd_client_set_device(sortd_client *client, int index)
{
    sortd_error error = connection_check(client);

    if (error)
        return error;
    if (index != SORTD_ANY_DEVICE && (index < 0 || index >= client->device_count))
        return fail(client, SORTD_E_INVALID, "there is no device %d: sortd has %d", index,
                    client->device_count);
    client->device = index;
    return SORTD_OK;
}

sortd_error sortd_client_set_device_uuid(sortd_client *client, const uint8_t uuid[16])
{
    sortd_error error = connection_check(client);

    if (error)
        return error;
    for (int i = 0; i < client->device_count; i++) {
        const uint8_t *known = client->device_uuids[i];

        if (memcmp(known, uuid, UUID_BYTES) == 0 && memcmp(known, no_uuid, UUID_BYTES) != 0)
            return sortd_client_set_device(client, i);
    }
    if (client->backend != SORTD_BACKEND_GPU)
        return fail(client, SORTD_E_UNSUPPORTED, "sortd has no GPU: it runs on the CPU");
    return fail(client, SORTD_E_UNSUPPORTED,
                "sortd does not list the GPU whose UUID starts with %02x%02x%02x%02x; run it with "
                "--devices all",
                uuid[0], uuid[1], uuid[2], uuid[3]);
}
