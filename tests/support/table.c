#include "tests/support/table.h"

#include <stdlib.h>

#include "daemon/util.h"
#include "tests/support/keys.h"
#include "tests/support/order.h"

#define KEY_TYPE_TOTAL 12
#define MAX_STRING_BYTES 5000

enum string_style {
    STRINGS_SHORT,     /* up to 17 bytes, each 0, 1 or 255 */
    STRINGS_RANDOM,    /* up to 30 of any bytes */
    STRINGS_PATHS,     /* a few choices at each level, between long shared parts */
    STRINGS_REPEATED,  /* a few strings, again and again */
    STRINGS_MIXED,     /* those, among strings that do not repeat */
    STRINGS_CHAIN,     /* each a prefix of the longer ones */
    STRINGS_NEAR_MISS, /* one string, which some rows cut short or change in one place */
    STRINGS_HUGE,      /* the same, with a longer string than one word can pass */
    STRING_STYLE_COUNT,
};

static size_t write_path(unsigned char *to, uint64_t dice)
{
    size_t size = 0;

    for (unsigned level = 0; level < 2 + (dice >> 60) % 4; level++) {
        size_t shared = 3 + level * 7;

        memset(to + size, '/', shared);
        size += shared;
        to[size++] = (unsigned char)('a' + (dice >> 8 * level & 255) % (2 + level));
    }
    return size;
}

static size_t write_near_miss(unsigned char *to, size_t size, uint64_t dice)
{
    size_t place = size - 1 - (dice >> 8) % (dice >> 63 ? 9 : size);

    memset(to, 'm', size);
    if (dice % 16 < 2)
        to[place] = dice % 16 ? 0 : 'z';
    return dice % 16 == 2 ? place : size;
}

static size_t write_string(unsigned char *to, enum string_style style, uint64_t seed, uint64_t row)
{
    uint64_t dice = random_word(seed, row);

    if (style == STRINGS_PATHS)
        return write_path(to, dice);
    if (style == STRINGS_NEAR_MISS || style == STRINGS_HUGE)
        return write_near_miss(to, style == STRINGS_HUGE ? MAX_STRING_BYTES : 9 + seed % 40, dice);
    if (style == STRINGS_REPEATED || (style == STRINGS_MIXED && dice >> 60 >= 1 + seed % 4))
        dice = random_word(seed, dice % (1 + seed % 50));

    size_t size = dice % (style == STRINGS_SHORT ? 18 : style == STRINGS_CHAIN ? 200 : 31);
    for (size_t i = 0; i < size; i++) {
        uint64_t byte = style == STRINGS_CHAIN ? seed : random_word(dice, i);

        to[i] = (unsigned char)(style == STRINGS_SHORT ? byte % 3 - 1 : byte);
    }
    return size;
}

static enum string_style choose_style(uint64_t seed, uint64_t count)
{
    return (enum string_style)(random_word(seed, 0) % (STRING_STYLE_COUNT - (count > 1000)));
}

static uint64_t room_for(enum string_style style, uint64_t count)
{
    return (count + 1) * (style == STRINGS_HUGE ? MAX_STRING_BYTES + 3 : 203);
}

static void generate_strings(sortd_column *column, uint64_t count, uint64_t seed)
{
    enum string_style style = choose_style(seed, count);
    uint32_t offset_bytes = seed >> 8 & 1 ? 4 : 8;
    unsigned char *data = calloc(room_for(style, count), 1);
    void *offsets = calloc(count + 1, offset_bytes);
    void *ends = seed >> 9 & 1 ? calloc(count + 1, offset_bytes) : NULL;
    uint64_t size = seed % 3;

    for (uint64_t row = 0; row < count; row++) {
        for (uint64_t gap = ends ? random_word(seed, row) % 3 : 0; gap > 0; gap--)
            data[size++] = (unsigned char)row;
        element_set(offsets, offset_bytes, row, size);
        size += write_string(data + size, style, seed, row);
        element_set(ends ? ends : offsets, offset_bytes, row + !ends, size);
    }
    column->data.memory = data;
    column->offsets.memory = offsets;
    column->ends.memory = ends;
    column->data_size_bytes = size;
    column->offset_size_bytes = offset_bytes;
}

/* Strings of any style, cut or padded with zeros. */
static void generate_fixed_strings(sortd_column *column, uint64_t count, uint64_t seed)
{
    static const uint32_t widths[] = {0, 1, 6, 7, 8, 9, 14, 15, 16, 40};
    uint32_t width = widths[(seed >> 8) % ARRAY_LENGTH(widths)];
    unsigned char *data = calloc(count + 1, width + 1);
    unsigned char string[MAX_STRING_BYTES];

    for (uint64_t row = 0; row < count; row++) {
        size_t size = write_string(string, choose_style(seed, count), seed, row);

        memcpy(data + row * width, string, min_u64(size, width));
    }
    column->data.memory = data;
    column->width_bytes = width;
}

/* Half of the time, only a few of the keys are used. */
static void generate_numbers(sortd_column *column, uint64_t count, uint64_t seed)
{
    sortd_key_type type = SORTD_U32 + (seed >> 8) % KEY_TYPE_TOTAL;
    uint32_t size = key_size(type);
    uint64_t distinct = seed >> 63 ? 1 + (seed >> 20) % 20 : count;
    void *data = calloc(count + 1, size);

    keys_generate(data, type, count, (seed >> 32) % KEYS_DISTRIBUTION_COUNT, seed);
    for (uint64_t row = distinct; row < count; row++)
        element_set(data, size, row, element_get(data, size, random_word(seed, row) % distinct));
    column->data.memory = data;
    column->key_type = type;
}

static void generate_validity(sortd_column *column, uint64_t count, uint64_t seed)
{
    static const uint64_t nulls_in_64[] = {0, 1, 8, 8, 32, 63, 64};
    uint64_t nulls = nulls_in_64[seed % ARRAY_LENGTH(nulls_in_64)];
    uint64_t first = (seed >> 8) % 20;
    uint8_t *bits = calloc((first + count) / 8 + 1, 1);

    for (uint64_t bit = 0; bit < first + count; bit++)
        bits[bit / 8] |= (uint8_t)((random_word(seed, bit) % 64 >= nulls) << bit % 8);
    column->validity.memory = bits;
    column->validity_offset_bits = first;
}

struct test_table *table_generate(uint64_t count, uint64_t seed)
{
    struct test_table *table = calloc(1, sizeof *table);
    uint64_t dice = random_word(seed, SORTD_MAX_COLUMNS);
    bool has_only_numbers = dice >> 62 == 0;

    table->count = count;
    table->column_count = dice % 29 == 0 ? SORTD_MAX_COLUMNS : 1 + (dice >> 8) % 4;
    for (unsigned i = 0; i < table->column_count; i++) {
        sortd_column *column = &table->columns[i];
        uint64_t own = random_word(seed, i);

        column->struct_size = sizeof *column;
        column->flags = own & 1 ? SORTD_DESCENDING : 0;
        if (has_only_numbers || own % 5 < 2) {
            column->kind = SORTD_COLUMN_NUMBERS;
            generate_numbers(column, count, random_word(own, 0));
        } else if (own % 5 < 4) {
            column->kind = SORTD_COLUMN_STRINGS;
            generate_strings(column, count, random_word(own, 0));
        } else {
            column->kind = SORTD_COLUMN_FIXED_STRINGS;
            generate_fixed_strings(column, count, random_word(own, 0));
        }
        if (own % 3 == 0)
            generate_validity(column, count, random_word(own, 1));
    }
    return table;
}

void table_free(struct test_table *table)
{
    for (unsigned i = 0; i < table->column_count; i++)
        for (unsigned array = 0; array < TABLE_ARRAYS_PER_COLUMN; array++)
            free((void *)table_array(&table->columns[i], array)->memory);
    free(table);
}

sortd_array *table_array(sortd_column *column, unsigned index)
{
    return (sortd_array *[]){&column->data, &column->offsets, &column->ends,
                             &column->validity}[index];
}

uint64_t table_array_bytes(const sortd_column *column, unsigned index, uint64_t count)
{
    uint32_t width = column->key_type ? key_size(column->key_type) : column->width_bytes;
    const uint64_t sizes[] = {
        column->data_size_bytes + count * width,
        (count + (count > 0 && !column->ends.memory)) * column->offset_size_bytes,
        count * column->offset_size_bytes,
        divide_up(column->validity_offset_bits + count, 8),
    };

    return sizes[index];
}

/* The reference ------------------------------------------------------------------------------- */

static bool is_null(const sortd_column *column, uint64_t row)
{
    const uint8_t *bits = column->validity.memory;
    uint64_t bit = column->validity_offset_bits + row;

    return bits && (bits[bit / 8] & 1U << bit % 8) == 0;
}

static const char *string_of(const sortd_column *column, uint64_t row, uint64_t *size_bytes)
{
    uint64_t start = row * column->width_bytes;
    uint64_t end = start + column->width_bytes;

    if (column->kind == SORTD_COLUMN_STRINGS) {
        start = element_get(column->offsets.memory, column->offset_size_bytes, row);
        end = column->ends.memory
                  ? element_get(column->ends.memory, column->offset_size_bytes, row)
                  : element_get(column->offsets.memory, column->offset_size_bytes, row + 1);
    }
    *size_bytes = end - start;
    return (const char *)column->data.memory + start;
}

static int compare_in_column(const sortd_column *column, uint64_t a, uint64_t b)
{
    struct order order = {column->key_type, .descending = column->flags & SORTD_DESCENDING};
    uint64_t a_bytes, b_bytes;

    if (is_null(column, a) || is_null(column, b))
        return is_null(column, a) - is_null(column, b);
    if (column->kind == SORTD_COLUMN_NUMBERS)
        return order_compare(&order, element_get(column->data.memory, key_size(order.type), a),
                             element_get(column->data.memory, key_size(order.type), b));

    const char *a_string = string_of(column, a, &a_bytes);
    const char *b_string = string_of(column, b, &b_bytes);
    int relation = memcmp(a_string, b_string, min_u64(a_bytes, b_bytes));

    relation = relation ? THREE_WAY(relation, 0) : THREE_WAY(a_bytes, b_bytes);
    return order.descending ? -relation : relation;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct test_table *table = context;
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    int relation = 0;

    for (unsigned i = 0; i < table->column_count && !relation; i++)
        relation = compare_in_column(&table->columns[i], a, b);
    return relation ? relation : THREE_WAY(a, b);
}

uint64_t *table_argsort(const struct test_table *table, struct segments segments)
{
    uint64_t whole[] = {0, table->count};
    uint64_t *positions = calloc(table->count + 1, sizeof *positions);

    keys_number(positions, sizeof *positions, table->count);
    if (!segments.offsets)
        segments = (struct segments){whole, 1};
    for (const uint64_t *at = segments.offsets; at < segments.offsets + segments.count; at++)
        qsort_r(positions + at[0], at[1] - at[0], sizeof *positions, compare_rows, (void *)table);
    return positions;
}
