/* What the rest of the library needs of buffers. */
#pragma once

#include "client/lib/client.h"

/* The most shared memory that a client keeps for itself between calls. */
#define MOST_STAGE_BYTES (32 * MIB)

/* The client's shared buffer that holds all of this memory, or NULL. */
sortd_buffer *buffer_holding(sortd_client *client, const void *memory, uint64_t size_bytes);

/* Lends the client's own shared buffer, grown to size_bytes, which is MOST_STAGE_BYTES at most. */
sortd_error buffer_stage(sortd_client *client, uint64_t size_bytes, sortd_buffer **stage);
