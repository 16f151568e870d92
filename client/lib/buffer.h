/* Creates and frees shared and device buffers, the client's own staging buffer among them. */
#pragma once

#include "client/lib/internal.h"

/* The limit on the staging buffer, which a client keeps between calls. */
#define MAX_STAGING_BYTES (32 * MIB)

/* The client's shared buffer that holds all of this memory, or NULL. */
sortd_buffer *buffer_containing(sortd_client *client, const void *memory, uint64_t size_bytes);

/* Gives the staging buffer, grown to at least size_bytes, which is MAX_STAGING_BYTES at most. */
sortd_error buffer_get_staging(sortd_client *client, uint64_t size_bytes, sortd_buffer **staging);

/* A device buffer on this device, whichever the client has chosen. */
sortd_error buffer_new_on_device(sortd_client *client, int device, uint64_t size_bytes,
                                 sortd_buffer **buffer);
