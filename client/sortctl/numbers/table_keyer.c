/*
 * Each key becomes a column of one job, built in shared memory on all cores. Decimals are words if
 * they fit, and byte strings if not. Empty cells are the column's nulls.
 */
#include "client/sortctl/numbers/table_keyer.h"

#include "client/sortctl/base/key_kind.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/numbers/decimal_keys.h"

/* Rows for a thread at a time. As a multiple of 8, it gives each thread whole bytes of a bitmap. */
#define GRAIN (16 * KIB)

struct column_builder {
    struct job_runner *runner;
    struct key_cells cells;
    struct decimal_keys encoding;
    sortd_column column;
    uint64_t *range_offsets; /* for strings: where those of each GRAIN rows start */
};

static size_t row_count_of(const struct column_builder *builder)
{
    return builder->cells.records->count;
}

static sortd_array new_array(const struct column_builder *builder, size_t size_bytes)
{
    return (sortd_array){.buffer = runner_shared_buffer(builder->runner, size_bytes)};
}

static void fill_numbers(void *context, size_t begin, size_t end)
{
    const struct column_builder *builder = context;
    size_t key_size = sortd_key_size(builder->column.key_type);
    char *keys = (char *)sortd_buffer_data(builder->column.data.buffer) + begin * key_size;

    if (builder->encoding.fits)
        decimal_keys_make(&builder->encoding, keys, begin, end);
    else
        keys_from_words(keys, key_size, &builder->cells.words[begin].bits, end - begin);
}

static void build_numbers(struct column_builder *builder, sortd_key_type type)
{
    builder->column.kind = SORTD_COLUMN_NUMBERS;
    builder->column.key_type = type;
    builder->column.data = new_array(builder, row_count_of(builder) * sortd_key_size(type));
    parallel_for(row_count_of(builder), GRAIN, fill_numbers, builder);
}

static void measure_strings(void *context, size_t begin, size_t end)
{
    const struct column_builder *builder = context;
    struct byte_buffer string = {0};
    uint64_t size_bytes = 0;

    for (size_t i = begin; i < end; i++) {
        string.size = 0;
        cells_append_string(&builder->cells, i, &string);
        size_bytes += string.size;
    }
    builder->range_offsets[begin / GRAIN + 1] = size_bytes;
    byte_buffer_deinit(&string);
}

static void fill_strings(void *context, size_t begin, size_t end)
{
    const struct column_builder *builder = context;
    char *data = sortd_buffer_data(builder->column.data.buffer);
    void *offsets = sortd_buffer_data(builder->column.offsets.buffer);
    uint64_t offset = builder->range_offsets[begin / GRAIN];
    struct byte_buffer string = {0};

    for (size_t i = begin; i < end; i++) {
        string.size = 0;
        cells_append_string(&builder->cells, i, &string);
        if (string.size)
            memcpy(data + offset, string.data, string.size);
        offset += string.size;
        word_set(offsets, builder->column.offset_size_bytes, i + 1, offset);
    }
    byte_buffer_deinit(&string);
}

static void build_strings(struct column_builder *builder)
{
    sortd_column *column = &builder->column;
    size_t count = row_count_of(builder);
    size_t range_count = howmany(count, GRAIN);

    builder->range_offsets = allocate(range_count + 1, sizeof *builder->range_offsets);
    parallel_for(count, GRAIN, measure_strings, builder);
    for (size_t i = 0; i < range_count; i++)
        builder->range_offsets[i + 1] += builder->range_offsets[i];

    column->kind = SORTD_COLUMN_STRINGS;
    column->data_size_bytes = builder->range_offsets[range_count];
    column->offset_size_bytes = column->data_size_bytes > UINT32_MAX ? 8 : 4;
    column->data = new_array(builder, column->data_size_bytes);
    column->offsets = new_array(builder, (count + 1) * column->offset_size_bytes);
    parallel_for(count, GRAIN, fill_strings, builder);
    free(builder->range_offsets);
}

static bool has_empty_cells(const struct key_cells *cells)
{
    for (size_t i = 0; !cells->format->empty_is_nan && i < cells->records->count; i++) {
        if (cell_is_empty(cells->scales[i]))
            return true;
    }
    return false;
}

static void fill_validity(void *context, size_t begin, size_t end)
{
    const struct column_builder *builder = context;
    uint8_t *bitmap = sortd_buffer_data(builder->column.validity.buffer);

    for (size_t i = begin; i < end; i++)
        bitmap[i / CHAR_BIT] |= !cell_is_empty(builder->cells.scales[i]) << i % CHAR_BIT;
}

static struct column_builder plan_column(struct job_runner *runner,
                                         const struct number_source *source, size_t index)
{
    struct column_builder builder = {runner, number_source_cells(source, index),
                                     .column.struct_size = sizeof builder.column};

    if (!builder.cells.key->is_text && !source->format.type)
        builder.encoding = decimal_keys_choose(builder.cells);
    return builder;
}

static sortd_column build_column(struct column_builder *builder)
{
    const struct table_key *key = builder->cells.key;
    sortd_key_type type =
        builder->encoding.fits ? builder->encoding.type : builder->cells.format->type;

    if (key->is_text || !type)
        build_strings(builder);
    else
        build_numbers(builder, type);

    /* A decimal's bytes hold its direction, since NaN must come last in both. */
    if (key->descending && (key->is_text || type))
        builder->column.flags = SORTD_DESCENDING;
    if (has_empty_cells(&builder->cells)) {
        builder->column.validity = new_array(builder, howmany(row_count_of(builder), CHAR_BIT));
        parallel_for(row_count_of(builder), GRAIN, fill_validity, builder);
    }
    return builder->column;
}

/* One key of words needs no columns, and may go through device buffers. */
static struct sort_result sort_words(struct job_runner *runner, sortd_job job,
                                     const struct decimal_keys *encoding, bool keys_suffice)
{
    job.key_type = encoding->type;
    job.flags |= encoding->cells.key->descending ? SORTD_DESCENDING : 0;
    if (!keys_suffice || encoding->digits)
        return runner_argsort(runner, job, decimal_keys_make, encoding);

    struct sort_result result = runner_sort(runner, job, decimal_keys_make, encoding);

    result.key_offset = decimal_keys_offset(encoding);
    return result;
}

static struct sort_result sort_table(const struct keyer *keyer, struct job_runner *runner,
                                     sortd_job job, const struct records *records,
                                     bool keys_suffice)
{
    const struct number_source *source = keyer->context;
    size_t key_count = source->format.key_count;
    sortd_column columns[MAX_KEYS];

    (void)records;
    for (size_t i = 0; i < key_count; i++) {
        struct column_builder builder = plan_column(runner, source, i);

        if (key_count == 1 && builder.encoding.fits && !has_empty_cells(&builder.cells))
            return sort_words(runner, job, &builder.encoding, keys_suffice);
        columns[i] = build_column(&builder);
    }
    job.columns = columns;
    job.column_count = key_count;

    struct sort_result result = runner_argsort_columns(runner, job);

    for (size_t i = 0; i < key_count; i++) {
        sortd_buffer_free(columns[i].data.buffer);
        sortd_buffer_free(columns[i].offsets.buffer);
        sortd_buffer_free(columns[i].validity.buffer);
    }
    return result;
}

static void append_merge_key(const struct keyer *keyer, const struct records *records,
                             size_t position, struct byte_buffer *key)
{
    const struct number_source *source = keyer->context;

    (void)records;
    for (size_t i = 0; i < source->format.key_count; i++) {
        struct key_cells cells = number_source_cells(source, i);

        cells_append_merge_key(&cells, position, key);
    }
}

struct keyer table_keyer(sortd_job job, const struct number_source *source)
{
    job.key_type = 0;
    job.flags &= ~SORTD_DESCENDING;
    return (struct keyer){job, source, sort_table, .long_key = append_merge_key};
}
