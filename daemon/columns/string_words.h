/*
 * Encodes the next bytes of some rows' strings as words, whose unsigned order is the rows' order.
 *
 * A few of the rows give a prefix that they have in common, and that the others probably share. A
 * word is then, from its highest bits down:
 *
 *      2 bits   whether the string goes before the prefix, has it, goes after it, or is null
 *     56 bits   seven bytes, padded with zeros: those past the prefix if it has it, else its next
 *      4 bits   how many of the seven it has, or 8 if it has more
 *
 * So a shared prefix of any length, or a whole repeated string, is passed in one reading.
 */
#pragma once

#include "daemon/columns/column_view.h"

#define STRING_WORD_BYTES 7
#define STRING_LENGTH_BITS 4
#define STRING_RANK_SHIFT (STRING_LENGTH_BITS + 8 * STRING_WORD_BYTES)

enum prefix_rank {
    RANK_BEFORE,
    RANK_WITHIN,
    RANK_AFTER,
    RANK_NULL,
};

struct string_plan {
    const struct column_view *column;
    uint64_t depth_bytes; /* that the rows are known to share */
    const unsigned char *prefix;
    uint64_t prefix_bytes;
    bool is_certain; /* that every row has the prefix */
};

struct string_plan string_plan_for(const struct column_view *column, uint64_t depth_bytes,
                                   const uint32_t *rows, size_t count);

void string_words_encode(const struct string_plan *plan, const uint32_t *rows, size_t count,
                         uint64_t *words);

/* How many more bytes the rows with this word share. Zero if their strings have ended. */
uint64_t string_word_advance(const struct string_plan *plan, uint64_t word);

/* A word's low 60 bits. It reads past the string's end wherever the data goes on. */
INLINE uint64_t string_leading_bytes(const struct column_view *column, struct span string)
{
    uint64_t kept = min_u64(string.count, STRING_WORD_BYTES);
    uint64_t bytes = 0;

    if (__builtin_expect(string.first + sizeof bytes <= column->data_bytes, true))
        bytes = load_big_endian(column->data + string.first) & ~(UINT64_MAX >> 8 * kept);
    else
        for (size_t i = 0; i < kept; i++)
            bytes |= (uint64_t)column->data[string.first + i] << 8 * (STRING_WORD_BYTES - i);
    return bytes >> (8 - STRING_LENGTH_BITS) | min_u64(string.count, STRING_WORD_BYTES + 1);
}

/* Nearly every row has the prefix, so this compares all of it without a branch on its bytes. */
INLINE bool string_has_prefix(const struct string_plan *plan, const unsigned char *bytes)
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

INLINE enum prefix_rank string_rank(const struct string_plan *plan, const unsigned char *bytes,
                                    size_t size_bytes)
{
    if (size_bytes >= plan->prefix_bytes && string_has_prefix(plan, bytes))
        return RANK_WITHIN;
    return memcmp(bytes, plan->prefix, min_u64(size_bytes, plan->prefix_bytes)) > 0 ? RANK_AFTER
                                                                                    : RANK_BEFORE;
}

/* In ascending order, of a string that is not null, from the plan's depth on. */
INLINE uint64_t string_word(const struct string_plan *plan, const struct column_view *column,
                            struct span string)
{
    enum prefix_rank rank = plan->is_certain
                                ? RANK_WITHIN
                                : string_rank(plan, column->data + string.first, string.count);

    if (rank == RANK_WITHIN) {
        uint64_t skipped = min_u64(plan->prefix_bytes, string.count);

        string = (struct span){string.first + skipped, string.count - skipped};
    }
    return (uint64_t)rank << STRING_RANK_SHIFT | string_leading_bytes(column, string);
}
