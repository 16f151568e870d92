/*
 * Reads one column where the host can address it.
 *
 * The client may change a column at any time, so every read of a string's offsets is clamped, even
 * after they were checked. A change can then spoil the order, but never the bounds.
 */
#pragma once

#include <endian.h>

#include "daemon/cpu/record.h"

struct column_view {
    enum column_kind kind;
    bool descending;
    uint32_t element_bytes; /* as in struct column */
    struct key_order order; /* of numbers */

    const unsigned char *data;
    uint64_t data_bytes;
    const char *starts; /* of strings */
    const char *ends;   /* which in Arrow's layout are the starts, less the first */

    const uint8_t *validity; /* NULL if no row is null */
    uint64_t validity_offset_bits;
};

/* `arrays` stand in for the column's own. */
struct column_view column_view_of(const struct column *column,
                                  const struct array arrays[COLUMN_ARRAY_COUNT]);

/* Refuses the job if any of these rows, of row_count in all, has offsets that are not sound. */
bool column_check_offsets(const struct column_view *column, unsigned index, struct span rows,
                          uint64_t row_count, struct error *error);

INLINE uint64_t load_bytes(const unsigned char *bytes)
{
    return word_get((const char *)bytes, sizeof(uint64_t));
}

INLINE uint64_t load_big_endian(const unsigned char *bytes)
{
    return be64toh(load_bytes(bytes));
}

INLINE bool column_is_null(const struct column_view *column, uint32_t row)
{
    uint64_t bit = column->validity_offset_bits + row;

    return column->validity && !(column->validity[bit / 8] >> bit % 8 & 1);
}

/* Volatile, so that the value which was clamped is the one which is used. */
INLINE uint64_t offset_at(const char *offsets, uint32_t offset_bytes, uint64_t row)
{
    if (offset_bytes == sizeof(uint32_t))
        return ((const volatile uint32_t *)offsets)[row];
    return ((const volatile uint64_t *)offsets)[row];
}

/* The bytes of a row's string from `depth_bytes` on, as a span of the data. */
INLINE struct span column_string(const struct column_view *column, uint32_t row,
                                 uint64_t depth_bytes)
{
    uint64_t start = (uint64_t)row * column->element_bytes;
    uint64_t end = start + column->element_bytes;

    if (column->starts) {
        start = offset_at(column->starts, column->element_bytes, row);
        end = min_u64(offset_at(column->ends, column->element_bytes, row), column->data_bytes);
    }
    start = min_u64(start + depth_bytes, end);
    return (struct span){start, end - start};
}

/* Prefetches what reading a row needs first: its offsets, or else its value. */
INLINE void column_prefetch(const struct column_view *column, uint32_t row)
{
    uint64_t offset_bytes = (uint64_t)row * column->element_bytes;

    if (column->starts) {
        __builtin_prefetch(column->starts + offset_bytes);
        __builtin_prefetch(column->ends + offset_bytes);
    } else {
        __builtin_prefetch(column->data + offset_bytes);
    }
}
