/* A stable sort, on one thread, of 64-bit words that each carry a position. */
#pragma once

#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/util.h"

struct word_pairs {
    uint64_t *words;
    uint32_t *positions;
    size_t count;
};

#define WORD_PAIR_BYTES (sizeof(uint64_t) + sizeof(uint32_t))

/* Lays out count pairs in memory of WORD_PAIR_BYTES for each. */
static inline struct word_pairs word_pairs_in(void *memory, size_t count)
{
    return (struct word_pairs){memory, (uint32_t *)((uint64_t *)memory + count), count};
}

static inline struct word_pairs word_pairs_slice(struct word_pairs pairs, size_t begin, size_t end)
{
    return (struct word_pairs){pairs.words + begin, pairs.positions + begin, end - begin};
}

static inline struct permutation word_pairs_order(struct word_pairs pairs)
{
    return (struct permutation){pairs.positions, sizeof *pairs.positions, pairs.count};
}

/* The first index from begin to end whose word is above this one. Those words are in order. */
size_t words_upper_bound(const uint64_t *words, size_t begin, size_t end, uint64_t word);

bool word_pairs_are_sorted(struct word_pairs pairs);

/* The scratch grows to the size of the pairs. */
void word_sort(struct word_pairs pairs, struct region *scratch);
