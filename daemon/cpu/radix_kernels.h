/* The bodies of the kernels that read, write and sort by digits. */
#pragma once

#include "daemon/cpu/record.h"

/* How far ahead to prefetch, in the loops that may read from main memory. */
#define READ_AHEAD_BYTES 2048

/* So many bytes of records, and their copy, fit in a first-level cache of 48 KiB. */
#define MAX_UNPREFETCHED_BYTES (24 * KIB)

/* The address may lie past the end of its array, since a prefetch never faults. */
INLINE void prefetch(const char *start, size_t offset_bytes)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic past the end is undefined. */
    __builtin_prefetch((const void *)((uintptr_t)start + offset_bytes));
}

INLINE uint64_t prefix_of(struct record_shape shape, struct key_order order, const char *record,
                          struct digit digit)
{
    return (ordinal_of(shape, order, record) - digit.base) >> digit.shift;
}

INLINE size_t bucket_of(uint64_t prefix, struct digit digit)
{
    return prefix & ((UINT64_C(1) << digit.bits) - 1);
}

/* With no pieces, the digit is the bucket. */
INLINE size_t mapped_bucket(struct record_shape shape, struct key_order order, const char *record,
                            struct digit digit, const struct linear_piece *pieces)
{
    uint64_t prefix = prefix_of(shape, order, record, digit);
    if (!pieces)
        return prefix;

    const struct linear_piece *piece = &pieces[prefix];
    uint64_t ordinal = ordinal_of(shape, order, record);
    uint64_t offset = min_u64(((ordinal - piece->base) >> piece->shift) + 1, piece->last);

    return piece->first + (offset & -(uint64_t)(ordinal >= piece->base));
}

INLINE void pack_key(struct record_shape shape, struct key_order order, const char *keys,
                     size_t index, char *record)
{
    uint64_t key = word_get(keys + index * shape.key_bytes, shape.key_bytes);

    word_put(record, shape.key_bytes, code_of(shape, order, key));
}

/* As one loop, it would compile to masked loads from NULL, each of which takes a slow assist. */
INLINE void pack(struct record_shape shape, struct key_order order, const char *restrict keys,
                 const char *restrict values, uint64_t first_position, size_t count,
                 char *restrict records)
{
    const size_t width = width_of(shape);
    const bool has_values = shape.value_bytes && values;

    for (size_t i = 0; has_values && i < count; i++) {
        pack_key(shape, order, keys, i, records + i * width);
        memcpy(records + i * width + shape.key_bytes, values + i * shape.value_bytes,
               shape.value_bytes);
    }
    for (size_t i = 0; !has_values && i < count; i++) {
        pack_key(shape, order, keys, i, records + i * width);
        if (shape.value_bytes)
            word_put(records + i * width + shape.key_bytes, shape.value_bytes, first_position + i);
    }
}

INLINE void unpack(struct record_shape shape, struct key_order order, const char *restrict records,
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

/* In the keys' own width, so that vectors have all the lanes that they can. */
#define DEFINE_STATS(name, type)                                                            \
    INLINE struct ordinal_stats name(struct record_shape shape, struct key_order order,     \
                                     const char *records, size_t count)                     \
    {                                                                                       \
        type first = ordinal_of(shape, order, records);                                     \
        type min = first, max = first, ones = first, common = first;                        \
        type unlike_code = first ^ word_get(records, shape.key_bytes);                      \
        type descents = 0;                                                                  \
                                                                                            \
        for (size_t i = 1; i < count; i++) {                                                \
            const char *record = records + i * width_of(shape);                             \
            type ordinal = ordinal_of(shape, order, record);                                \
                                                                                            \
            min = ordinal < min ? ordinal : min;                                            \
            max = ordinal > max ? ordinal : max;                                            \
            ones |= ordinal;                                                                \
            common &= ordinal;                                                              \
            unlike_code |= ordinal ^ word_get(record, shape.key_bytes);                     \
            descents += ordinal < (type)ordinal_of(shape, order, record - width_of(shape)); \
        }                                                                                   \
        return (struct ordinal_stats){min,           max,           ones,                   \
                                      (type)~common, descents != 0, unlike_code != 0};      \
    }

DEFINE_STATS(stats_narrow, uint32_t)
DEFINE_STATS(stats_wide, uint64_t)

INLINE struct ordinal_stats stats(struct record_shape shape, struct key_order order,
                                  const char *records, size_t count)
{
    if (shape.key_bytes == 4)
        return stats_narrow(shape, order, records, count);
    return stats_wide(shape, order, records, count);
}

INLINE void histogram(struct record_shape shape, struct key_order order, const char *records,
                      size_t count, struct digit digit, size_t *sizes)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const char *record = records + i * width_of(shape);

        prefetch(record, READ_AHEAD_BYTES);
        sizes[bucket_of(prefix_of(shape, order, record, digit), digit)]++;
    }
}

INLINE void histogram_pair(struct record_shape shape, struct key_order order, const char *records,
                           size_t count, struct digit upper, struct digit lower,
                           size_t sizes[2][MAX_BUCKETS])
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t prefix = prefix_of(shape, order, records + i * width_of(shape), lower);

        sizes[0][bucket_of(prefix >> (upper.shift - lower.shift), upper)]++;
        sizes[1][bucket_of(prefix, lower)]++;
    }
}

/* Even strides would miss the crowding of records that are nearly in order. */
INLINE void sample(struct record_shape shape, struct key_order order, const char *records,
                   uint32_t count, size_t sample_count, uint64_t *ordinals)
{
    uint64_t random = count;

    for (size_t i = 0; i < sample_count; i++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        ordinals[i] =
            ordinal_of(shape, order, records + ((random >> 32) * count >> 32) * width_of(shape));
    }
}

INLINE void histogram_piecewise(struct record_shape shape, struct key_order order,
                                const char *records, size_t count,
                                const struct bucket_map *restrict map, size_t *restrict sizes)
{
    for (size_t i = 0; i < count; i++) {
        const char *record = records + i * width_of(shape);

        prefetch(record, READ_AHEAD_BYTES);
        sizes[mapped_bucket(shape, order, record, map->digit, map->pieces)]++;
    }
}

INLINE void scatter_records(struct record_shape shape, struct key_order order,
                            const char *restrict records, size_t count, struct digit digit,
                            size_t *restrict cursors, char *restrict to, bool prefetches)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const char *record = records + i * width_of(shape);
        size_t bucket = bucket_of(prefix_of(shape, order, record, digit), digit);
        char *place = to + cursors[bucket]++ * width_of(shape);

        if (prefetches)
            prefetch(place, width_of(shape));
        memcpy(place, record, width_of(shape));
    }
}

/*
 * A store that misses the first-level cache holds up later ones, and a prefetch does not. So a
 * large scatter prefetches the place of each bucket's next record.
 */
INLINE void scatter(struct record_shape shape, struct key_order order, const char *restrict records,
                    size_t count, struct digit digit, size_t *restrict cursors, char *restrict to)
{
    if (count * width_of(shape) > MAX_UNPREFETCHED_BYTES)
        scatter_records(shape, order, records, count, digit, cursors, to, true);
    else
        scatter_records(shape, order, records, count, digit, cursors, to, false);
}

/*
 * Writes records first to end - 1, which share a write buffer. The rest of it belongs to a
 * neighbour.
 */
static inline void write_buffer_flush_part(size_t width, const char *buffer, size_t first,
                                           size_t end, char *to)
{
    memcpy(to + first * width, buffer + first % WRITE_BUFFER_RECORDS * width,
           (end - first) * width);
}

INLINE void scatter_streaming(struct record_shape shape, struct key_order order,
                              const char *restrict records, size_t count,
                              const struct bucket_map *map,
                              const struct linear_piece *restrict pieces, size_t *restrict cursors,
                              char *restrict to, char *restrict write_buffers)
{
    const struct digit digit = map->digit;
    const size_t width = width_of(shape);
    const size_t buffer_bytes = WRITE_BUFFER_RECORDS * width;
    size_t firsts[MAX_BUCKETS];

    memcpy(firsts, cursors, map->bucket_count * sizeof firsts[0]);
    for (size_t i = 0; i < count; i++) {
        const char *record = records + i * width;
        size_t bucket = mapped_bucket(shape, order, record, digit, pieces);
        char *buffer = write_buffers + bucket * buffer_bytes;
        size_t end = ++cursors[bucket];

        prefetch(record, READ_AHEAD_BYTES);
        memcpy(buffer + (end - 1) % WRITE_BUFFER_RECORDS * width, record, width);
        if (__builtin_expect(end % WRITE_BUFFER_RECORDS != 0, true))
            continue;
        if (end - firsts[bucket] >= WRITE_BUFFER_RECORDS)
            stream_lines(to + end * width - buffer_bytes, buffer, buffer_bytes);
        else
            write_buffer_flush_part(width, buffer, firsts[bucket], end, to);
    }

    for (size_t bucket = 0; bucket < map->bucket_count; bucket++) {
        size_t end = cursors[bucket];
        size_t first = max_u64(firsts[bucket], end - end % WRITE_BUFFER_RECORDS);

        write_buffer_flush_part(width, write_buffers + bucket * buffer_bytes, first, end, to);
    }
    stream_fence();
}

/* The records around one that share its prefix. */
INLINE struct span group_around(struct record_shape shape, struct key_order order,
                                const char *records, size_t count, struct digit digit,
                                size_t member)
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

INLINE struct span insertion_sort(struct record_shape shape, struct key_order order, char *records,
                                  size_t count, struct digit digit)
{
    const size_t width = width_of(shape);
    uint64_t max = 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t ordinal = ordinal_of(shape, order, records + i * width);
        if (__builtin_expect(ordinal >= max, true)) {
            max = ordinal;
            continue;
        }
        if (i > MAX_INSERTION_DISTANCE &&
            ordinal < ordinal_of(shape, order, records + (i - MAX_INSERTION_DISTANCE - 1) * width))
            return group_around(shape, order, records, count, digit, i);

        char held[WIDEST_RECORD_BYTES];
        char *hole = records + i * width;
        memcpy(held, hole, width);
        do {
            memcpy(hole, hole - width, width);
            hole -= width;
        } while (hole > records && ordinal < ordinal_of(shape, order, hole - width));
        memcpy(hole, held, width);
    }
    return (struct span){count, 0};
}
