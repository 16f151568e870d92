/* A growable array of bytes, in which keys are built. A zeroed one is empty. */
#pragma once

#include <stdlib.h>

#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/util.h"

/* This much beyond the room that was asked for can be read and written, a word at a time. */
#define BYTE_BUFFER_SLACK_BYTES 32

struct byte_buffer {
    unsigned char *data;
    size_t size;
    size_t capacity;
};

static inline void byte_buffer_deinit(struct byte_buffer *buffer)
{
    free(buffer->data);
}

/* Makes room for size_bytes more, and returns where they go. byte_buffer_commit() adds them. */
static inline unsigned char *byte_buffer_reserve(struct byte_buffer *buffer, size_t size_bytes)
{
    size_t needed = buffer->size + size_bytes + BYTE_BUFFER_SLACK_BYTES;

    if (!buffer->data || needed > buffer->capacity) {
        buffer->capacity = needed + needed / 2;
        buffer->data = reallocate(buffer->data, buffer->capacity, 1);
    }
    return buffer->data + buffer->size;
}

static inline void byte_buffer_commit(struct byte_buffer *buffer, const unsigned char *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void byte_buffer_append(struct byte_buffer *buffer, struct substr bytes)
{
    memcpy(byte_buffer_reserve(buffer, substr_size(bytes)), bytes.begin, substr_size(bytes));
    buffer->size += substr_size(bytes);
}

static inline struct substr byte_buffer_substr(const struct byte_buffer *buffer)
{
    return (struct substr){(const char *)buffer->data, (const char *)buffer->data + buffer->size};
}
