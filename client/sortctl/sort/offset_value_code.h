/*
 * An offset-value code: one word that orders a string among others, however long a prefix they
 * share. It says where the string first differs from a pivot, on which side of it the string lies,
 * and which bytes come next. So strings with the same code agree up to the end of those bytes.
 *
 *     13 bits  the offset of that difference; above the pivot, counted back from twice its size
 *     48 bits  the next CODE_BYTES bytes, and zeros past the end
 *      3 bits  how many of those there are, or CODE_CONTINUES if more follow
 */
#pragma once

#include "client/sortctl/base/util.h"

#define CODE_BYTES 6
#define CODE_CONTINUES 7U
#define CODE_LENGTH_BITS 3
#define CODE_OFFSET_SHIFT (8 * CODE_BYTES + CODE_LENGTH_BITS)
#define MAX_PIVOT_BYTES 4095

/* Any string can be the pivot, and so can the start of one that is too long. */
static inline struct substr code_pivot(struct substr string)
{
    return (struct substr){string.begin, string.begin + MIN(substr_size(string), MAX_PIVOT_BYTES)};
}

static inline uint64_t load_big_endian(const char *at)
{
    uint64_t word;

    memcpy(&word, at, sizeof word);
    return __builtin_bswap64(word);
}

/* This and its callers load whole words, also past the strings' ends. */
static inline size_t common_prefix_bytes(struct substr a, struct substr b)
{
    size_t limit = MIN(substr_size(a), substr_size(b));

    for (size_t offset = 0; offset < limit; offset += sizeof(uint64_t)) {
        uint64_t difference = load_big_endian(a.begin + offset) ^ load_big_endian(b.begin + offset);

        if (difference)
            return MIN(offset + (size_t)__builtin_clzll(difference) / 8, limit);
    }
    return limit;
}

static inline bool is_same_string(struct substr a, struct substr b)
{
    return substr_size(a) == substr_size(b) && common_prefix_bytes(a, b) == substr_size(a);
}

static inline uint64_t code_of(struct substr string, struct substr pivot)
{
    size_t offset = common_prefix_bytes(string, pivot);
    uint64_t length = MIN(substr_size(string) - offset, CODE_CONTINUES);
    uint64_t bytes = load_big_endian(string.begin + offset) & ~(UINT64_MAX >> 8 * length);
    bool is_above = (length != 0) & ((offset == substr_size(pivot)) |
                                     (bytes >> 56 > (unsigned char)pivot.begin[offset]));
    uint64_t rank = is_above ? 2 * substr_size(pivot) + 1 - offset : offset;

    return rank << CODE_OFFSET_SHIFT | bytes >> (64 - 8 * CODE_BYTES) << CODE_LENGTH_BITS | length;
}

/* If not, strings with this code are equal. */
static inline bool code_continues(uint64_t code)
{
    return (code & CODE_CONTINUES) == CODE_CONTINUES;
}

/* How many bytes are the same in all strings with a code that continues. */
static inline size_t code_shared_bytes(uint64_t code, size_t pivot_bytes)
{
    size_t rank = code >> CODE_OFFSET_SHIFT;

    return (rank > pivot_bytes ? 2 * pivot_bytes + 1 - rank : rank) + CODE_BYTES;
}
