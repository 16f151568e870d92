/*
 * The bodies of the kernels, written once for every shape of record. kernels.c inlines each with a
 * constant shape, so that every test of the shape folds away and every memcpy is a move or two.
 */
#pragma once

#include "daemon/cpu/kernels.h"
#include "daemon/cpu/stream.h"

#define INLINE static inline __attribute__((always_inline))

struct shape {
    size_t key_bytes;
    size_t value_bytes;
    bool merging;
};

INLINE size_t width_of(struct shape shape)
{
    return shape.key_bytes + shape.value_bytes;
}

INLINE uint64_t word_get(const char *from, size_t size_bytes)
{
    uint32_t narrow;
    uint64_t wide;

    if (size_bytes == 4) {
        memcpy(&narrow, from, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, from, sizeof wide);
    return wide;
}

INLINE void word_put(char *to, size_t size_bytes, uint64_t word)
{
    uint32_t narrow = (uint32_t)word;

    if (size_bytes == 4)
        memcpy(to, &narrow, sizeof narrow);
    else
        memcpy(to, &word, sizeof word);
}

/* Its own inverse, since it keeps the top bit. */
INLINE uint64_t flip_negative(struct shape shape, struct order order, uint64_t key)
{
    return key ^ (order.negative_flip & -(key >> (shape.key_bytes * 8 - 1) & 1));
}

INLINE uint64_t code_of(struct shape shape, struct order order, uint64_t key)
{
    if (!shape.merging)
        return key ^ order.flip;
    return (flip_negative(shape, order, key) ^ order.flip) - order.bias;
}

INLINE uint64_t key_of(struct shape shape, struct order order, uint64_t code)
{
    if (!shape.merging)
        return code ^ order.flip;
    return flip_negative(shape, order, (code + order.bias) ^ order.flip);
}

INLINE uint32_t min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

/* Narrow keys get narrow arithmetic, which doubles the lanes of a vector. */
INLINE uint64_t rank_of_code(struct shape shape, struct order order, uint64_t code)
{
    if (shape.key_bytes == 4 && shape.merging) {
        uint32_t rank = min_u32(code & order.mask, order.first_nan);
        return rank - (rank == (uint32_t)order.second_zero);
    }
    if (!shape.merging)
        return code;

    uint64_t rank = min_u64(code & order.mask, order.first_nan);
    return rank - (rank == order.second_zero);
}

INLINE uint64_t rank_of(struct shape shape, struct order order, const char *record)
{
    return rank_of_code(shape, order, word_get(record, shape.key_bytes));
}

INLINE uint64_t prefix_of(struct shape shape, struct order order, const char *record,
                          struct digit digit)
{
    return (rank_of(shape, order, record) - digit.base) >> digit.shift;
}

INLINE size_t bucket_of(uint64_t prefix, struct digit digit)
{
    return prefix & ((UINT64_C(1) << digit.bits) - 1);
}

INLINE void pack(struct shape shape, struct order order, const char *restrict keys,
                 const char *restrict values, uint64_t first_position, size_t count,
                 char *restrict records)
{
    for (size_t i = 0; i < count; i++) {
        char *record = records + i * width_of(shape);
        uint64_t key = word_get(keys + i * shape.key_bytes, shape.key_bytes);

        word_put(record, shape.key_bytes, code_of(shape, order, key));
        if (shape.value_bytes && values)
            memcpy(record + shape.key_bytes, values + i * shape.value_bytes, shape.value_bytes);
        else if (shape.value_bytes)
            word_put(record + shape.key_bytes, shape.value_bytes, first_position + i);
    }
}

INLINE void unpack(struct shape shape, struct order order, const char *restrict records,
                   size_t count, char *restrict keys, char *restrict values)
{
    for (size_t i = 0; keys && i < count; i++) {
        uint64_t code = word_get(records + i * width_of(shape), shape.key_bytes);

        word_put(keys + i * shape.key_bytes, shape.key_bytes, key_of(shape, order, code));
    }
    for (size_t i = 0; shape.value_bytes && i < count; i++)
        memcpy(values + i * shape.value_bytes, records + i * width_of(shape) + shape.key_bytes,
               shape.value_bytes);
}

INLINE struct survey survey(struct shape shape, struct order order, const char *records,
                            size_t count)
{
    uint64_t first = rank_of(shape, order, records);
    uint64_t least = first, greatest = first, ones = first, common = first;
    uint64_t merged = first ^ word_get(records, shape.key_bytes);
    uint64_t descents = 0;

    for (size_t i = 1; i < count; i++) {
        const char *record = records + i * width_of(shape);
        uint64_t rank = rank_of(shape, order, record);

        least = min_u64(least, rank);
        greatest = max_u64(greatest, rank);
        ones |= rank;
        common &= rank;
        merged |= rank ^ word_get(record, shape.key_bytes);
        descents += rank < rank_of(shape, order, record - width_of(shape));
    }
    return (struct survey){least, greatest, ones, ~common, descents != 0, merged != 0};
}

/* upper_sizes may be NULL. */
INLINE void tally(struct shape shape, struct order order, const char *records, size_t count,
                  struct digit digit, size_t *sizes, size_t *upper_sizes)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t prefix = prefix_of(shape, order, records + i * width_of(shape), digit);

        sizes[bucket_of(prefix, digit)]++;
        if (upper_sizes)
            upper_sizes[bucket_of(prefix >> digit.bits, digit)]++;
    }
}

INLINE void scatter(struct shape shape, struct order order, const char *restrict records,
                    size_t count, struct digit digit, size_t *restrict cursors, char *restrict to)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const char *record = records + i * width_of(shape);
        size_t bucket = bucket_of(prefix_of(shape, order, record, digit), digit);

        memcpy(to + cursors[bucket]++ * width_of(shape), record, width_of(shape));
    }
}

/* Writes records first to end - 1, which share a burst. The rest of it belongs to a neighbour. */
static inline void burst_write_part(size_t width, const char *burst, size_t first, size_t end,
                                    char *to)
{
    memcpy(to + first * width, burst + first % BURST_RECORDS * width, (end - first) * width);
}

INLINE void scatter_far(struct shape shape, struct order order, const char *restrict records,
                        size_t count, struct digit digit, size_t *restrict cursors,
                        char *restrict to, char *restrict bursts)
{
    const size_t width = width_of(shape);
    const size_t burst_bytes = BURST_RECORDS * width;
    size_t firsts[MOST_BUCKETS];

    memcpy(firsts, cursors, sizeof firsts[0] << digit.bits);
    for (size_t i = 0; i < count; i++) {
        const char *record = records + i * width;
        size_t bucket = bucket_of(prefix_of(shape, order, record, digit), digit);
        char *burst = bursts + bucket * burst_bytes;
        size_t end = ++cursors[bucket];

        memcpy(burst + (end - 1) % BURST_RECORDS * width, record, width);
        if (__builtin_expect(end % BURST_RECORDS != 0, true))
            continue;
        if (end - firsts[bucket] >= BURST_RECORDS)
            stream_lines(to + end * width - burst_bytes, burst, burst_bytes);
        else
            burst_write_part(width, burst, firsts[bucket], end, to);
    }

    for (size_t bucket = 0; bucket < (size_t)1 << digit.bits; bucket++) {
        size_t end = cursors[bucket];
        size_t first = max_u64(firsts[bucket], end - end % BURST_RECORDS);

        burst_write_part(width, bursts + bucket * burst_bytes, first, end, to);
    }
    stream_fence();
}

/* The records around one that share its prefix. */
INLINE struct span group_around(struct shape shape, struct order order, const char *records,
                                size_t count, struct digit digit, size_t member)
{
    const size_t width = width_of(shape);
    uint64_t prefix = prefix_of(shape, order, records + member * width, digit);
    size_t first = member, end = member + 1;

    while (first > 0 && prefix_of(shape, order, records + (first - 1) * width, digit) == prefix)
        first--;
    while (end < count && prefix_of(shape, order, records + end * width, digit) == prefix)
        end++;
    return (struct span){first, end - first};
}

INLINE struct span mend(struct shape shape, struct order order, char *records, size_t count,
                        struct digit digit)
{
    const size_t width = width_of(shape);
    uint64_t greatest = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t rank = rank_of(shape, order, records + i * width);
        if (__builtin_expect(rank >= greatest, true)) {
            greatest = rank;
            continue;
        }
        if (i > MEND_REACH && rank < rank_of(shape, order, records + (i - MEND_REACH - 1) * width))
            return group_around(shape, order, records, count, digit, i);

        char held[WIDEST_RECORD_BYTES];
        char *hole = records + i * width;
        memcpy(held, hole, width);
        do {
            memcpy(hole, hole - width, width);
            hole -= width;
        } while (hole > records && rank < rank_of(shape, order, hole - width));
        memcpy(hole, held, width);
    }
    return (struct span){count, 0};
}

#define VECTOR_BYTES 64

/* Counts the ranks below each, a vector of them at a time. The last vector has padding. */
#define DEFINE_COUNT_BELOW(name, type)                                                          \
    INLINE void name(struct shape shape, struct order order, const char *records, size_t count, \
                     uint8_t *below)                                                            \
    {                                                                                           \
        enum {                                                                                  \
            LANES = VECTOR_BYTES / sizeof(type)                                                 \
        };                                                                                      \
        type ranks[MOST_PLACED + LANES];                                                        \
                                                                                                \
        memset(ranks + count, 0, VECTOR_BYTES);                                                 \
        for (size_t i = 0; i < count; i++)                                                      \
            ranks[i] = rank_of(shape, order, records + i * width_of(shape));                    \
        for (size_t first = 0; first < count; first += LANES) {                                 \
            type sums[LANES] = {0};                                                             \
                                                                                                \
            for (size_t other = 0; other < count; other++)                                      \
                for (size_t lane = 0; lane < LANES; lane++)                                     \
                    sums[lane] += ranks[other] < ranks[first + lane];                           \
            for (size_t lane = 0; lane < LANES; lane++)                                         \
                below[first + lane] = sums[lane];                                               \
        }                                                                                       \
    }

DEFINE_COUNT_BELOW(count_below_narrow, uint32_t)
DEFINE_COUNT_BELOW(count_below_wide, uint64_t)

/* No branch depends on a key. Ties share a count, and take the places from there in turn. */
INLINE void place(struct shape shape, struct order order, char *records, size_t count)
{
    const size_t width = width_of(shape);
    uint8_t below[MOST_PLACED];
    uint8_t taken[MOST_PLACED] = {0};
    char sorted[MOST_PLACED * WIDEST_RECORD_BYTES];

    if (count <= 4) {
        mend(shape, order, records, count, (struct digit){0});
        return;
    }
    if (shape.key_bytes == 4)
        count_below_narrow(shape, order, records, count, below);
    else
        count_below_wide(shape, order, records, count, below);
    for (size_t i = 0; i < count; i++)
        memcpy(sorted + (below[i] + taken[below[i]]++) * width, records + i * width, width);
    memcpy(records, sorted, count * width);
}

INLINE uint64_t glance(struct shape shape, struct order order, const char *keys, size_t count)
{
    uint32_t narrow = UINT32_MAX;
    uint64_t wide = UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        uint64_t key = word_get(keys + i * shape.key_bytes, shape.key_bytes);
        uint64_t rank = rank_of_code(shape, order, code_of(shape, order, key));

        narrow = min_u32(narrow, rank);
        wide = min_u64(wide, rank);
    }
    return shape.key_bytes == 4 ? narrow : wide;
}

INLINE void tally_within(struct shape shape, struct order order, const char *records, size_t count,
                         struct digit digit, uint64_t greatest, size_t *sizes)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t distance = rank_of(shape, order, records + i * width_of(shape)) - digit.base;

        if (distance <= greatest - digit.base)
            sizes[distance >> digit.shift]++;
    }
}

/* Every record is copied, and the next overwrites it unless it is kept: there is no branch. */
INLINE size_t sift(struct shape shape, struct order order, char *records, size_t count,
                   uint64_t limit, size_t ties)
{
    const size_t width = width_of(shape);
    size_t kept = 0, tied = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t rank = rank_of(shape, order, records + i * width);
        char held[WIDEST_RECORD_BYTES];

        memcpy(held, records + i * width, width);
        memcpy(records + kept * width, held, width);
        tied += rank == limit;
        kept += (rank < limit) | ((rank == limit) & (tied <= ties));
    }
    return kept;
}
