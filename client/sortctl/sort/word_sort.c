/*
 * A radix sort from the most significant digit. Each pass spreads the words' own range over its
 * buckets, so bits that they share cost nothing. Passes go to and fro between two arrays.
 */
#include "client/sortctl/sort/word_sort.h"

#define MAX_INSERTION_COUNT 24
#define MAX_DIGIT_BITS 11

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

size_t words_upper_bound(const uint64_t *words, size_t begin, size_t end, uint64_t word)
{
    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;

        if (words[middle] > word)
            end = middle;
        else
            begin = middle + 1;
    }
    return begin;
}

bool word_pairs_are_sorted(struct word_pairs pairs)
{
    for (size_t i = 1; i < pairs.count; i++) {
        if (pairs.words[i - 1] > pairs.words[i])
            return false;
    }
    return true;
}

/* The two may be the same array. */
static inline void insertion_sort(struct word_pairs from, struct word_pairs to)
{
    for (size_t i = 0; i < from.count; i++) {
        uint64_t word = from.words[i];
        uint32_t position = from.positions[i];
        size_t hole = i;

        for (; hole && to.words[hole - 1] > word; hole--) {
            to.words[hole] = to.words[hole - 1];
            to.positions[hole] = to.positions[hole - 1];
        }
        to.words[hole] = word;
        to.positions[hole] = position;
    }
}

/* Moves the pairs into buckets by their leading digit, and returns how many: 0 if all are equal. */
static size_t partition(struct word_pairs from, struct word_pairs to, uint32_t *ends)
{
    uint64_t min = UINT64_MAX;
    uint64_t max = 0;

    for (size_t i = 0; i < from.count; i++) {
        min = MIN(min, from.words[i]);
        max = MAX(max, from.words[i]);
    }
    if (min == max)
        return 0;

    unsigned digit_bits = MIN(bit_length(from.count), MAX_DIGIT_BITS);
    unsigned shift = MAX(bit_length(max - min), digit_bits) - digit_bits;
    size_t bucket_count = ((max - min) >> shift) + 1;
    uint32_t total = 0;

    memset(ends, 0, bucket_count * sizeof *ends);
    for (size_t i = 0; i < from.count; i++)
        ends[(from.words[i] - min) >> shift]++;
    for (size_t bucket = 0; bucket < bucket_count; bucket++) {
        total += ends[bucket];
        ends[bucket] = total - ends[bucket];
    }
    for (size_t i = 0; i < from.count; i++) {
        uint32_t slot = ends[(from.words[i] - min) >> shift]++;

        to.words[slot] = from.words[i];
        to.positions[slot] = from.positions[i];
    }
    return bucket_count;
}

/* The result goes to `result`, which is one of the other two. */
// NOLINTNEXTLINE(misc-no-recursion): each call takes at least five bits off the range
static void radix_sort(struct word_pairs from, struct word_pairs spare, struct word_pairs result)
{
    uint32_t ends[1 << MAX_DIGIT_BITS];
    size_t bucket_count = partition(from, spare, ends);
    size_t pending = 0; /* the small buckets from here on are sorted together */
    size_t begin = 0;

    if (!bucket_count) {
        insertion_sort(from, result);
        return;
    }
    for (size_t bucket = 0; bucket < bucket_count; begin = ends[bucket++]) {
        size_t end = ends[bucket];

        if (end - begin <= MAX_INSERTION_COUNT)
            continue;
        insertion_sort(word_pairs_slice(spare, pending, begin),
                       word_pairs_slice(result, pending, begin));
        radix_sort(word_pairs_slice(spare, begin, end), word_pairs_slice(from, begin, end),
                   word_pairs_slice(result, begin, end));
        pending = end;
    }
    insertion_sort(word_pairs_slice(spare, pending, begin),
                   word_pairs_slice(result, pending, begin));
}

void word_sort(struct word_pairs pairs, struct region *scratch)
{
    if (pairs.count <= MAX_INSERTION_COUNT) {
        insertion_sort(pairs, pairs);
    } else if (!word_pairs_are_sorted(pairs)) {
        void *spare = region_reserve(scratch, pairs.count * WORD_PAIR_BYTES);

        radix_sort(pairs, word_pairs_in(spare, pairs.count), pairs);
    }
}
