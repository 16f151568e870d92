/* What the rest of the library needs of streams. */
#pragma once

#include "client/lib/client.h"

/* Like sortd_buffer_write(), into a buffer of the library's own: a late refusal is still one. */
sortd_error stream_to_scratch(sortd_buffer *buffer, uint64_t offset_bytes, const void *from,
                              uint64_t size_bytes);
