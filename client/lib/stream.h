/* Copies data into and out of buffers: sortd_buffer_write(), read(), fill() and drain(). */
#pragma once

#include "client/lib/internal.h"
#include "common/thread_pool.h"

/*
 * Like sortd_buffer_write(), for the library's own buffers, and with helpers that the caller has
 * started. A refusal after a partial write is still reported as a refusal, since none of the
 * caller's data has changed.
 */
sortd_error stream_to_staging(sortd_buffer *buffer, uint64_t offset_bytes, const void *from,
                              uint64_t size_bytes, struct thread_pool *helpers);

/* Like sortd_buffer_read(), with such helpers. If it `widens`, each uint32_t becomes a uint64_t. */
sortd_error stream_from_staging(sortd_buffer *buffer, uint64_t offset_bytes, void *to,
                                uint64_t size_bytes, bool widens, struct thread_pool *helpers);
