#include "daemon/columns/number_words.h"

#include "daemon/cpu/cache_sort.h"

#define WORD_BITS 64

/* Fewer bits of a column would not repay reading it. */
#define MIN_FIELD_BITS 4

/* Rows whose ordinals are held at a time, in the first-level cache. */
#define BLOCK_ROWS 512

/* Older x86 vector units cannot compare 64-bit numbers. Sanitizers start too late for the choice.
 */
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("default", "avx2", "avx512f")))
#else
#define VECTOR_CLONES
#endif

INLINE uint64_t key_at(const unsigned char *data, uint32_t size_bytes, size_t row)
{
    if (size_bytes == sizeof(uint8_t))
        return data[row];
    if (size_bytes == sizeof(uint16_t))
        return ((const uint16_t *)data)[row];
    return word_get((const char *)data + row * size_bytes, size_bytes);
}

INLINE void load_sized(const struct column_view *column, uint32_t size_bytes,
                       const uint32_t *restrict rows, size_t count, uint64_t *restrict ordinals)
{
    const struct key_order order = column->order;
    const unsigned char *data = column->data;

    /* A run's rows ascend, so these are neighbours. */
    if (rows[count - 1] - rows[0] == count - 1)
        for (size_t i = 0, first = rows[0]; i < count; i++)
            ordinals[i] = key_at(data, size_bytes, first + i) ^ order.flip;
    else
        for (size_t i = 0; i < count; i++)
            ordinals[i] = key_at(data, size_bytes, rows[i]) ^ order.flip;

    for (size_t i = 0; order.codes_can_tie && i < count; i++)
        ordinals[i] = key_ordinal(&order, ordinals[i] ^ order.flip, size_bytes);
}

INLINE void load_ordinals(const struct column_view *column, const uint32_t *rows, size_t count,
                          uint64_t *ordinals)
{
    switch (column->element_bytes) {
    case sizeof(uint8_t):
        load_sized(column, sizeof(uint8_t), rows, count, ordinals);
        break;
    case sizeof(uint16_t):
        load_sized(column, sizeof(uint16_t), rows, count, ordinals);
        break;
    case sizeof(uint32_t):
        load_sized(column, sizeof(uint32_t), rows, count, ordinals);
        break;
    default:
        load_sized(column, sizeof(uint64_t), rows, count, ordinals);
    }
}

struct number_range number_range_join(struct number_range a, struct number_range b)
{
    return (struct number_range){min_u64(a.min, b.min), max_u64(a.max, b.max),
                                 a.has_nulls || b.has_nulls};
}

VECTOR_CLONES static struct number_range measure(const struct column_view *column,
                                                 const uint32_t *rows, size_t count)
{
    uint64_t min = UINT64_MAX, max = 0, any_null = 0;
    uint64_t ordinals[BLOCK_ROWS];

    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        size_t block_count = min_u64(BLOCK_ROWS, count - first);

        load_ordinals(column, rows + first, block_count, ordinals);
        for (size_t i = 0; !column->validity && i < block_count; i++) {
            min = min_u64(min, ordinals[i]);
            max = max_u64(max, ordinals[i]);
        }
        for (size_t i = 0; column->validity && i < block_count; i++) {
            uint64_t null_mask = -(uint64_t)column_is_null(column, rows[first + i]);

            min = min_u64(min, ordinals[i] | null_mask);
            max = max_u64(max, ordinals[i] & ~null_mask);
            any_null |= null_mask;
        }
    }
    return (struct number_range){min, max, any_null != 0};
}

struct number_range number_range_measure(const struct column_view *column, const uint32_t *rows,
                                         size_t count)
{
    return measure(column, rows, count);
}

void number_plan_init(struct number_plan *plan, const struct column_view *columns,
                      uint32_t column_count, uint32_t first_column)
{
    plan->columns = columns;
    plan->column_count = column_count;
    plan->next_column = first_column;
    plan->bits = plan->field_count = 0;
    plan->is_full = false;
}

const struct column_view *number_plan_wanted(const struct number_plan *plan)
{
    if (plan->is_full || plan->next_column == plan->column_count)
        return NULL;

    const struct column_view *column = &plan->columns[plan->next_column];
    return column->kind == COLUMN_NUMBERS ? column : NULL;
}

void number_plan_add(struct number_plan *plan, struct number_range range)
{
    if (range.min > range.max || (range.min == range.max && !range.has_nulls)) {
        plan->next_column++;
        return;
    }

    uint32_t free_bits = WORD_BITS - plan->bits;
    uint64_t span = range.max - range.min;
    uint32_t dropped_bits = (uint32_t)max_u64(bit_width(span), free_bits) - free_bits;

    /* Null comes after the highest code, for which there may be no room. */
    dropped_bits += range.has_nulls && span >> dropped_bits == UINT64_MAX >> plan->bits;

    uint64_t top_code = (span >> dropped_bits) + range.has_nulls;
    plan->fields[plan->field_count++] = (struct number_field){
        .min = range.min,
        .null_code = range.has_nulls ? top_code : 0,
        .column = (uint8_t)plan->next_column,
        .bits = (uint8_t)bit_width(top_code),
        .dropped_bits = (uint8_t)dropped_bits,
    };
    plan->bits += bit_width(top_code);
    plan->next_column += dropped_bits == 0;
    plan->is_full = dropped_bits > 0 || plan->bits + MIN_FIELD_BITS > WORD_BITS;
}

void number_plan_add_unmeasured(struct number_plan *plan)
{
    plan->bits = plan->columns[plan->next_column].element_bytes * 8;
    plan->fields[plan->field_count++] =
        (struct number_field){.column = (uint8_t)plan->next_column++, .bits = (uint8_t)plan->bits};
    plan->is_full = true;
}

INLINE void load_codes(const struct column_view *column, struct number_field field,
                       const uint32_t *rows, size_t count, uint64_t *restrict codes)
{
    load_ordinals(column, rows, count, codes);
    for (size_t i = 0; (field.min || field.dropped_bits) && i < count; i++)
        codes[i] = (codes[i] - field.min) >> field.dropped_bits;
    for (size_t i = 0; field.null_code && i < count; i++)
        codes[i] = column_is_null(column, rows[i]) ? field.null_code : codes[i];
}

VECTOR_CLONES static void encode(const struct number_plan *plan, const uint32_t *rows, size_t count,
                                 uint64_t *words)
{
    uint64_t codes[BLOCK_ROWS];

    if (plan->field_count == 0)
        memset(words, 0, count * sizeof *words);
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        size_t block_count = min_u64(BLOCK_ROWS, count - first);

        for (uint32_t index = 0; index < plan->field_count; index++) {
            const struct number_field field = plan->fields[index];

            load_codes(&plan->columns[field.column], field, rows + first, block_count,
                       index == 0 ? words + first : codes);
            for (size_t i = 0; index > 0 && i < block_count; i++)
                words[first + i] = words[first + i] << field.bits | codes[i];
        }
    }
}

void number_words_encode(const struct number_plan *plan, const uint32_t *rows, size_t count,
                         uint64_t *words)
{
    encode(plan, rows, count, words);
}
