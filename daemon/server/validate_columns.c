#include "daemon/server/validate_columns.h"

#include <inttypes.h>
#include <stdio.h>

#include "daemon/server/validate_array.h"
#include "daemon/server/wire.h"
#include "daemon/util.h"

/* A field of a message, for the lists of those that must be set or left out. */
struct field_use {
    const char *name;
    bool is_set;
    bool is_allowed;
    bool is_required;
};

static bool check_fields(const char *subject, const struct field_use *fields, size_t count,
                         struct error *error)
{
    for (const struct field_use *field = fields; field < fields + count; field++) {
        if (field->is_set && !field->is_allowed)
            return error_set(error, ERROR_INVALID, "%s takes no %s", subject, field->name);
        if (!field->is_set && field->is_required)
            return error_set(error, ERROR_INVALID, "%s needs %s", subject, field->name);
    }
    return true;
}

bool validate_column_shape(const Sortd__Wire__Sort *sort, struct error *error)
{
    if (sort->n_columns == 0)
        return true;

    const struct field_use fields[] = {
        {"key_type", .is_set = sort->key_type},
        {"descending; each column has its own", .is_set = sort->descending},
        {"bit range", .is_set = sort->bits},
        {"keys", .is_set = sort->keys || sort->keys_out},
        {"values", .is_set = sort->values || sort->values_out},
        {"indirect_count", .is_set = sort->indirect_count},
        {"reservation", .is_set = sort->reservation_id},
        {"indices_out", sort->indices_out, true, true},
    };

    if (sort->n_columns > MAX_COLUMNS)
        return error_set(error, ERROR_INVALID, "a sort takes %d columns at most, not %zu",
                         MAX_COLUMNS, sort->n_columns);
    if (sort->count > MAX_TABLE_ROWS)
        return error_set(error, ERROR_UNSUPPORTED,
                         "a sort by columns takes fewer than 2^32 rows, not %" PRIu64, sort->count);
    return check_fields("a sort by columns", fields, ARRAY_LENGTH(fields), error);
}

static bool check_kind(const Sortd__Wire__Column *wire, const char *name, struct error *error)
{
    enum column_kind kind = (enum column_kind)wire->kind;
    bool is_numbers = kind == COLUMN_NUMBERS;
    bool is_strings = kind == COLUMN_STRINGS;
    const struct field_use fields[] = {
        {"a kind", wire->kind, true, true},
        {"data", wire->data, true, true},
        {"key_type", wire->key_type, is_numbers, is_numbers},
        {"width_bytes", wire->width_bytes, kind == COLUMN_FIXED_STRINGS, false},
        {"offsets", wire->offsets, is_strings, is_strings},
        {"ends", wire->ends, is_strings, false},
        {"data_size_bytes", wire->data_size_bytes, is_strings, false},
        {"offset_size_bytes", wire->offset_size_bytes, is_strings, is_strings},
        {"validity_offset_bits without validity", wire->validity_offset_bits, wire->validity,
         false},
    };

    if (!check_fields(name, fields, ARRAY_LENGTH(fields), error))
        return false;
    if (is_strings && wire->offset_size_bytes != 4 && wire->offset_size_bytes != 8)
        return error_set(error, ERROR_INVALID, "%s: offset_size_bytes must be 4 or 8, not %u", name,
                         wire->offset_size_bytes);
    if (wire->validity_offset_bits > UINT64_MAX - MAX_TABLE_ROWS)
        return error_set(error, ERROR_INVALID, "%s: validity_offset_bits overflows 64 bits", name);
    return true;
}

static struct column column_of(const Sortd__Wire__Column *wire)
{
    struct column column = {
        .kind = (enum column_kind)wire->kind,
        .descending = wire->descending,
        .element_bytes = wire->offsets ? wire->offset_size_bytes : wire->width_bytes,
        .validity_offset_bits = wire->validity_offset_bits,
    };

    if (column.kind == COLUMN_NUMBERS) {
        column.key_type = wire_to_key_type(wire->key_type);
        column.element_bytes = key_traits[column.key_type].size_bytes;
    }
    return column;
}

static bool resolve_arrays(const Sortd__Wire__Column *wire, const char *column_name,
                           const struct handle_table *handles, const struct job *job,
                           struct column *column, struct error *error)
{
    uint64_t rows = job->count;
    uint32_t data_unit = column->kind == COLUMN_NUMBERS ? column->element_bytes : 1;
    uint64_t data_bytes = wire->offsets ? wire->data_size_bytes : rows * column->element_bytes;
    const struct {
        const char *name;
        const Sortd__Wire__Array *wire;
        uint64_t count;
        uint32_t element_bytes;
    } operands[COLUMN_ARRAY_COUNT] = {
        {"data", wire->data, data_bytes / data_unit, data_unit},
        {"offsets", wire->offsets, rows + (rows > 0 && !wire->ends), column->element_bytes},
        {"ends", wire->ends, rows, column->element_bytes},
        {"validity", wire->validity, divide_up(wire->validity_offset_bits + rows, 8), 1},
    };

    for (size_t i = 0; i < COLUMN_ARRAY_COUNT; i++) {
        char name[48];

        if (!operands[i].wire)
            continue;
        snprintf(name, sizeof name, "%s.%s", column_name, operands[i].name);
        if (!validate_array(name, operands[i].wire, operands[i].count, operands[i].element_bytes,
                            handles, &column->arrays[i], error))
            return false;
        if (array_overlaps(&job->values_out, &column->arrays[i]))
            return error_set(error, ERROR_INVALID, "indices_out overlaps %s", name);
    }
    return true;
}

bool validate_columns(const Sortd__Wire__Sort *sort, const struct handle_table *handles,
                      struct column columns[MAX_COLUMNS], struct job *job, struct error *error)
{
    for (unsigned i = 0; i < sort->n_columns; i++) {
        char name[24];

        snprintf(name, sizeof name, "columns[%u]", i);
        if (!check_kind(sort->columns[i], name, error))
            return false;
        columns[i] = column_of(sort->columns[i]);
        if (!resolve_arrays(sort->columns[i], name, handles, job, &columns[i], error))
            return false;
    }
    job->columns = sort->n_columns ? columns : NULL;
    job->column_count = (uint32_t)sort->n_columns;
    return true;
}
