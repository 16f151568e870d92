#include "daemon/columns/string_words.h"

#include <endian.h>

#define WORD_BYTES 7
#define LENGTH_BITS 4
#define RANK_SHIFT (LENGTH_BITS + 8 * WORD_BYTES)

/* More would often meet a rare row that lacks what nearly all the others share. */
#define SAMPLED_ROWS 8

/* This bounds the work that is wasted on a row which nearly has the prefix. */
#define MAX_PREFIX_BYTES 4096

/* How many rows ahead a string is prefetched. Its offsets are prefetched twice as far ahead. */
#define PREFETCH_ROWS ((size_t)16)

enum prefix_rank {
    RANK_BEFORE,
    RANK_WITHIN,
    RANK_AFTER,
    RANK_NULL,
};

#define NULL_WORD ((uint64_t)RANK_NULL << RANK_SHIFT)

INLINE uint64_t load_bytes(const unsigned char *bytes)
{
    return word_get((const char *)bytes, sizeof(uint64_t));
}

INLINE uint64_t load_big_endian(const unsigned char *bytes)
{
    return be64toh(load_bytes(bytes));
}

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
        __builtin_prefetch(column->data + column_string(column, rows[i * stride + stride / 2], depth_bytes).first);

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

/* A word's low 60 bits. It reads past the string's end wherever the data goes on. */
INLINE uint64_t leading_bytes(const struct column_view *column, struct span string)
{
    uint64_t kept = min_u64(string.count, WORD_BYTES);
    uint64_t bytes = 0;

    if (__builtin_expect(string.first + sizeof bytes <= column->data_bytes, true))
        bytes = load_big_endian(column->data + string.first) & ~(UINT64_MAX >> 8 * kept);
    else
        for (size_t i = 0; i < kept; i++)
            bytes |= (uint64_t)column->data[string.first + i] << 8 * (WORD_BYTES - i);
    return bytes >> (8 - LENGTH_BITS) | min_u64(string.count, WORD_BYTES + 1);
}

/* Nearly every row has the prefix, so this compares all of it without a branch on its bytes. */
INLINE bool has_prefix(const struct string_plan *plan, const unsigned char *bytes)
{
    const size_t size = plan->prefix_bytes;
    uint64_t difference = 0;

    if (size < sizeof difference) {
        for (size_t i = 0; i < size; i++)
            difference |= bytes[i] ^ plan->prefix[i];
        return difference == 0;
    }

    const size_t last = size - sizeof difference;
    for (size_t i = 0; i < last; i += sizeof difference)
        difference |= load_bytes(bytes + i) ^ load_bytes(plan->prefix + i);
    return difference == 0 && load_bytes(bytes + last) == load_bytes(plan->prefix + last);
}

INLINE enum prefix_rank rank_of(const struct string_plan *plan, const unsigned char *bytes,
                                size_t size_bytes)
{
    if (size_bytes >= plan->prefix_bytes && has_prefix(plan, bytes))
        return RANK_WITHIN;
    return memcmp(bytes, plan->prefix, min_u64(size_bytes, plan->prefix_bytes)) > 0 ? RANK_AFTER : RANK_BEFORE;
}

INLINE uint64_t word_of(const struct string_plan *plan, const struct column_view *column,
                        struct span string)
{
    enum prefix_rank rank =
        plan->is_certain ? RANK_WITHIN : rank_of(plan, column->data + string.first, string.count);

    if (rank == RANK_WITHIN) {
        uint64_t skipped = min_u64(plan->prefix_bytes, string.count);

        string = (struct span){string.first + skipped, string.count - skipped};
    }
    return (uint64_t)rank << RANK_SHIFT | leading_bytes(column, string);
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
    __builtin_prefetch(column->data + string.first + plan->prefix_bytes + WORD_BYTES);
    return string;
}

void string_words_encode(const struct string_plan *given, const uint32_t *rows, size_t count,
                         uint64_t *words)
{
    const struct string_plan plan = *given;
    const struct column_view column = *plan.column;
    struct span ahead[PREFETCH_ROWS];

    for (size_t i = 0; i < min_u64(count, PREFETCH_ROWS); i++)
        ahead[i] = fetch_string(&plan, &column, rows[i]);
    for (size_t i = 0; i < count; i++) {
        struct span string = ahead[i % PREFETCH_ROWS];

        if (i + 2 * PREFETCH_ROWS < count)
            column_prefetch(&column, rows[i + 2 * PREFETCH_ROWS]);
        if (i + PREFETCH_ROWS < count)
            ahead[i % PREFETCH_ROWS] = fetch_string(&plan, &column, rows[i + PREFETCH_ROWS]);
        words[i] = directed(&column, word_of(&plan, &column, string));
    }

    /* Rows that share some bytes are not null. */
    for (size_t i = 0; column.validity && plan.depth_bytes == 0 && i < count; i++)
        words[i] = column_is_null(&column, rows[i]) ? NULL_WORD : words[i];
}

uint64_t string_word_advance(const struct string_plan *plan, uint64_t word)
{
    if (word == NULL_WORD)
        return 0;
    word = directed(plan->column, word);
    if (word % (1U << LENGTH_BITS) <= WORD_BYTES)
        return 0;
    return WORD_BYTES + (word >> RANK_SHIFT == RANK_WITHIN ? plan->prefix_bytes : 0);
}
