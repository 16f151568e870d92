#include "daemon/server/validate_array.h"

#include <inttypes.h>

bool validate_array(const char *name, const Sortd__Wire__Array *wire, uint64_t count,
                    uint32_t element_bytes, const struct handle_table *handles, struct array *array,
                    struct error *error)
{
    uint64_t id = wire->buffer_id;
    uint64_t offset_bytes = wire->offset_bytes;
    struct buffer *buffer = handle_table_buffer(handles, id);
    uint64_t size_bytes;
    uint64_t end_bytes;

    if (!buffer)
        return error_set(error, ERROR_INVALID, "%s: this connection has no buffer %" PRIu64, name,
                         id);
    if (offset_bytes % element_bytes != 0)
        return error_set(error, ERROR_INVALID,
                         "%s: offset %" PRIu64 " is not aligned to the element size, %u bytes",
                         name, offset_bytes, element_bytes);
    if (__builtin_mul_overflow(count, element_bytes, &size_bytes) ||
        __builtin_add_overflow(offset_bytes, size_bytes, &end_bytes))
        return error_set(error, ERROR_INVALID,
                         "%s: %" PRIu64 " %u-byte elements at offset %" PRIu64 " overflow 64 bits",
                         name, count, element_bytes, offset_bytes);
    if (end_bytes > buffer->size_bytes)
        return error_set(error, ERROR_INVALID,
                         "%s: %" PRIu64 " bytes at offset %" PRIu64
                         " run past the end of the buffer, which has %" PRIu64,
                         name, size_bytes, offset_bytes, buffer->size_bytes);

    *array = (struct array){buffer, offset_bytes, size_bytes};
    return true;
}
