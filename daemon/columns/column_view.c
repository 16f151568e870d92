#include "daemon/columns/column_view.h"

#include <inttypes.h>

struct column_view column_view_of(const struct column *column,
                                  const struct array arrays[COLUMN_ARRAY_COUNT])
{
    struct column reachable;

    memcpy(reachable.arrays, arrays, sizeof reachable.arrays);

    struct column_view view = {
        .kind = column->kind,
        .descending = column->descending,
        .element_bytes = column->element_bytes,
        .data = array_host(&reachable.data),
        .data_bytes = column->data.size_bytes,
        .starts = array_host(&reachable.offsets),
        .ends = array_host(&reachable.ends),
        .validity = array_host(&reachable.validity),
        .validity_offset_bits = column->validity_offset_bits,
    };

    if (column->kind == COLUMN_NUMBERS)
        view.order = key_order_of(column->key_type, column->descending, 0, view.element_bytes * 8);
    if (view.starts && !view.ends)
        view.ends = view.starts + view.element_bytes;
    return view;
}

#define DEFINE_ANY_GREATER(name, type)                                   \
    static bool name(const char *lows, const char *highs, size_t count)  \
    {                                                                    \
        type found = 0;                                                  \
                                                                         \
        for (size_t i = 0; i < count; i++)                               \
            found |= ((const type *)lows)[i] > ((const type *)highs)[i]; \
        return found;                                                    \
    }

DEFINE_ANY_GREATER(any_greater_narrow, uint32_t)
DEFINE_ANY_GREATER(any_greater_wide, uint64_t)

/* The quick test, which does not say which row is at fault. */
static bool has_sound_offsets(const struct column_view *column, struct span rows,
                              uint64_t row_count)
{
    const uint32_t size = column->element_bytes;
    bool (*any_greater)(const char *, const char *, size_t) =
        size == sizeof(uint32_t) ? any_greater_narrow : any_greater_wide;
    const char *starts = column->starts + rows.first * size;
    const char *ends = column->ends + rows.first * size;
    size_t followed_count = rows.count - (rows.first + rows.count == row_count);

    return !any_greater(starts, ends, rows.count) &&
           (ends == starts + size || !any_greater(ends, starts + size, followed_count)) &&
           offset_at(ends, size, rows.count - 1) <= column->data_bytes;
}

bool column_check_offsets(const struct column_view *column, unsigned index, struct span rows,
                          uint64_t row_count, struct error *error)
{
    const uint32_t size = column->element_bytes;

    if (!column->starts || has_sound_offsets(column, rows, row_count))
        return true;

    for (uint64_t row = rows.first; row < rows.first + rows.count; row++) {
        uint64_t start = offset_at(column->starts, size, row);
        uint64_t end = offset_at(column->ends, size, row);
        const char *fault = NULL;

        if (start > end)
            fault = "which is backwards";
        else if (end > column->data_bytes)
            fault = "past data_size_bytes";
        else if (row + 1 < row_count && end > offset_at(column->starts, size, row + 1))
            fault = "past the start of the next row";
        if (fault)
            return error_set(error, ERROR_INVALID,
                             "columns[%u]: the offsets of row %" PRIu64 " run from %" PRIu64
                             " to %" PRIu64 ", %s",
                             index, row, start, end, fault);
    }
    return true;
}
