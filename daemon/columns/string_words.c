#include "daemon/columns/string_words.h"

/* More would often meet a rare row that lacks what nearly all the others share. */
#define SAMPLED_ROWS 8

/* This bounds the work that is wasted on a row which nearly has the prefix. */
#define MAX_PREFIX_BYTES 4096

/* How many rows ahead a string is prefetched. Its offsets are prefetched twice as far ahead. */
#define PREFETCH_ROWS ((size_t)16)

#define NULL_WORD ((uint64_t)RANK_NULL << STRING_RANK_SHIFT)

static size_t common_bytes(const unsigned char *a, const unsigned char *b, size_t max)
{
    size_t count = 0;

    for (; count + sizeof(uint64_t) <= max; count += sizeof(uint64_t)) {
        uint64_t difference = load_big_endian(a + count) ^ load_big_endian(b + count);

        if (difference)
            return count + (size_t)__builtin_clzll(difference) / 8;
    }
    while (count < max && a[count] == b[count])
        count++;
    return count;
}

struct string_plan string_plan_for(const struct column_view *column, uint64_t depth_bytes,
                                   const uint32_t *rows, size_t count)
{
    struct string_plan plan = {column, depth_bytes, .is_certain = count <= SAMPLED_ROWS};
    size_t stride = plan.is_certain ? 1 : count / SAMPLED_ROWS;

    for (size_t i = 0; !plan.is_certain && i < SAMPLED_ROWS; i++)
        __builtin_prefetch(column->data +
                           column_string(column, rows[i * stride + stride / 2], depth_bytes).first);

    for (size_t i = 0; i < min_u64(count, SAMPLED_ROWS); i++) {
        uint32_t row = rows[i * stride + stride / 2];
        if (column_is_null(column, row))
            continue;

        struct span string = column_string(column, row, depth_bytes);
        const unsigned char *bytes = column->data + string.first;

        if (plan.prefix) {
            plan.prefix_bytes =
                common_bytes(plan.prefix, bytes, min_u64(plan.prefix_bytes, string.count));
        } else {
            plan.prefix = bytes;
            plan.prefix_bytes = min_u64(string.count, MAX_PREFIX_BYTES);
        }
        if (plan.prefix_bytes == 0)
            break;
    }
    plan.is_certain |= plan.prefix_bytes == 0;
    return plan;
}

/* Its own inverse. Nulls stay last. */
INLINE uint64_t directed(const struct column_view *column, uint64_t word)
{
    return column->descending ? NULL_WORD - 1 - word : word;
}

INLINE struct span fetch_string(const struct string_plan *plan, const struct column_view *column,
                                uint32_t row)
{
    struct span string = column_string(column, row, plan->depth_bytes);

    __builtin_prefetch(column->data + string.first);
    __builtin_prefetch(column->data + string.first + plan->prefix_bytes + STRING_WORD_BYTES);
    return string;
}

void string_words_encode(const struct string_plan *plan, const uint32_t *rows, size_t count,
                         uint64_t *words)
{
    const struct string_plan own = *plan; /* which no store to the words can change */
    const struct column_view column = *own.column;
    struct span ahead[PREFETCH_ROWS];

    for (size_t i = 0; i < min_u64(count, PREFETCH_ROWS); i++)
        ahead[i] = fetch_string(&own, &column, rows[i]);
    for (size_t i = 0; i < count; i++) {
        struct span string = ahead[i % PREFETCH_ROWS];

        if (i + 2 * PREFETCH_ROWS < count)
            column_prefetch(&column, rows[i + 2 * PREFETCH_ROWS]);
        if (i + PREFETCH_ROWS < count)
            ahead[i % PREFETCH_ROWS] = fetch_string(&own, &column, rows[i + PREFETCH_ROWS]);
        words[i] = directed(&column, string_word(&own, &column, string));
    }

    /* Rows that share some bytes are not null. */
    for (size_t i = 0; column.validity && own.depth_bytes == 0 && i < count; i++)
        words[i] = column_is_null(&column, rows[i]) ? NULL_WORD : words[i];
}

uint64_t string_word_advance(const struct string_plan *plan, uint64_t word)
{
    if (word == NULL_WORD)
        return 0;
    word = directed(plan->column, word);
    if (word % (1U << STRING_LENGTH_BITS) <= STRING_WORD_BYTES)
        return 0;
    return STRING_WORD_BYTES + (word >> STRING_RANK_SHIFT == RANK_WITHIN ? plan->prefix_bytes : 0);
}
