#include "client/lib/column.h"

#include <inttypes.h>

#include "client/lib/errors.h"

/* Small enough that the sizes of all of a job's arrays can be added up. */
#define MAX_ARRAY_BYTES (UINT64_C(1) << 56)

uint64_t column_data_length(const sortd_column *column, uint64_t row_count)
{
    if (column->kind == SORTD_COLUMN_STRINGS)
        return column->data_size_bytes;
    return column->kind == SORTD_COLUMN_NUMBERS ? row_count : row_count * column->width_bytes;
}

uint32_t column_data_element_bytes(const sortd_column *column)
{
    return column->kind == SORTD_COLUMN_NUMBERS ? (uint32_t)sortd_key_size(column->key_type) : 1;
}

static sortd_error check_kind(sortd_client *client, const sortd_column *column, unsigned index)
{
    bool has_offsets = is_given(&column->offsets) || is_given(&column->ends);

    if (!column->kind)
        return fail(client, SORTD_E_INVALID, "columns[%u] has no kind", index);
    if (column->kind < SORTD_COLUMN_NUMBERS || column->kind > SORTD_COLUMN_FIXED_STRINGS)
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no kind of column %d",
                    column->kind);
    if (column->kind == SORTD_COLUMN_NUMBERS && !column->key_type)
        return fail(client, SORTD_E_INVALID, "columns[%u] has no key_type", index);
    if (column->key_type && !sortd_key_size(column->key_type))
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no key type %d",
                    column->key_type);
    if (column->kind != SORTD_COLUMN_STRINGS && (has_offsets || column->offset_size_bytes))
        return fail(client, SORTD_E_INVALID,
                    "columns[%u] has offsets, which only SORTD_COLUMN_STRINGS takes", index);
    if (column->kind == SORTD_COLUMN_STRINGS && column->offset_size_bytes != 4 &&
        column->offset_size_bytes != 8)
        return fail(client, SORTD_E_INVALID,
                    "columns[%u] needs an offset_size_bytes of 4 or 8, not %u", index,
                    column->offset_size_bytes);
    return SORTD_OK;
}

static sortd_error column_read(sortd_client *client, const sortd_job *options, unsigned index,
                               sortd_column *column)
{
    uint32_t stride_bytes = options->columns->struct_size;
    const void *given = (const char *)options->columns + (size_t)index * stride_bytes;

    sortd_error error =
        read_struct(client, "column", given, SIZE_THROUGH(sortd_column, validity_offset_bits),
                    column, sizeof *column);
    if (!error && column->struct_size != stride_bytes)
        return fail(client, SORTD_E_INVALID, "columns[%u] differs from the first in struct_size",
                    index);
    if (!error)
        error = check_flags(client, "column", column->flags, SORTD_DESCENDING);
    if (!error)
        error = check_kind(client, column, index);
    if (!error && (column_data_length(column, options->count) > MAX_ARRAY_BYTES ||
                   column->validity_offset_bits > MAX_ARRAY_BYTES))
        return fail(client, SORTD_E_INVALID, "no memory holds an array as long as columns[%u] has",
                    index);
    return error;
}

/* The name of a field that is set, and that a job with columns must not have; or NULL. */
static const char *find_excluded_field(const sortd_job *options)
{
    if (options->key_type || is_given(&options->keys) || is_given(&options->keys_out))
        return "key_type, keys or keys_out";
    if (options->flags & SORTD_DESCENDING)
        return "SORTD_DESCENDING of its own";
    if (options->value_size_bytes || is_given(&options->values))
        return "values";
    return is_given(&options->indirect_count) ? "indirect_count" : NULL;
}

sortd_error columns_read(sortd_client *client, const sortd_job *options,
                         sortd_column columns[SORTD_MAX_COLUMNS])
{
    sortd_error error = SORTD_OK;

    if (!options->columns != !options->column_count)
        return fail(client, SORTD_E_INVALID, "columns and column_count must be set together");
    if (options->column_count == 0)
        return SORTD_OK;
    if (options->column_count > SORTD_MAX_COLUMNS)
        return fail(client, SORTD_E_INVALID, "a job takes %d columns at most, not %" PRIu64,
                    SORTD_MAX_COLUMNS, options->column_count);
    if (options->count > UINT32_MAX)
        return fail(client, SORTD_E_UNSUPPORTED,
                    "a job with columns takes fewer than 2^32 rows, not %" PRIu64, options->count);
    if (find_excluded_field(options))
        return fail(client, SORTD_E_INVALID, "a job with columns takes no %s",
                    find_excluded_field(options));

    for (unsigned i = 0; i < options->column_count && !error; i++)
        error = column_read(client, options, i, &columns[i]);
    return error;
}
