/*
 * Seeded keys. A key depends only on its type, distribution, seed, count and position, so arrays
 * are made on all cores and are the same on every machine.
 */
#pragma once

#include <stdint.h>

#include "sortd.h"

/* Each suits every key type. Where it speaks of bits, a float gets those bits. */
enum distribution {
    KEYS_UNIFORM,       /* random bits */
    KEYS_STAMPS,        /* times over one day: nanoseconds in 64 bits, milliseconds in 32 */
    KEYS_BURSTS,        /* such times, nine in ten of them in bursts of very unequal size */
    KEYS_SKEWED,        /* the AND of three random words */
    KEYS_FEW,           /* sixteen distinct values */
    KEYS_EQUAL,         /* one value */
    KEYS_SORTED,        /* ascending, in pairs of equal keys */
    KEYS_REVERSED,      /* descending, in pairs of equal keys */
    KEYS_OUTLIER,       /* 20-bit numbers, and one that is huge */
    KEYS_HEAVY_HITTERS, /* four values make up half, among random bits */
    KEYS_DUPLICATES,    /* random bits, each value about eight times */
    KEYS_SMALL_SIGNED,  /* -1000 to 1000 */
    KEYS_CLUSTERS,      /* 64 places, far apart, each 1024 wide */
    KEYS_NORMAL,        /* a bell around zero: the standard normal, for floats */
    KEYS_SPECIALS,      /* the bits of zeros, infinities, NaNs and subnormals, of both signs */
    KEYS_PADDING,       /* the extremes that sorters pad with, such as all ones, among others */
    KEYS_ROTATED,       /* ascending, but for one step down to position seed % count */
    KEYS_HOT_SPOTS,     /* a quarter in three narrow places, among random bits */
    KEYS_ZEROS,         /* small numbers, among which a float's zero has either sign; no NaN */
    KEYS_NEIGHBOURS,    /* random bits, most with a few others that differ by 1 to 3 */
    KEYS_RUNS,          /* 2 + seed % 17 ascending runs, which share keys */
    KEYS_FALLING,       /* descending, with no ties where the type has room */
    KEYS_SPARSE_BITS,   /* about half of the bits vary, in places that the seed chooses */
    KEYS_STRAY_BIT,     /* the same, but one key differs from the rest in one more bit */
    KEYS_DISTRIBUTION_COUNT,
};

const char *keys_name(enum distribution distribution);

void keys_generate(void *keys, sortd_key_type type, uint64_t count, enum distribution distribution,
                   uint64_t seed);

/* Writes 0, 1, 2... in elements of 4 or 8 bytes: a payload that shows where each key came from. */
void keys_number(void *positions, uint32_t size_bytes, uint64_t count);

/* The index-th word of the random stream that the seed names: Steele and Vigna's SplitMix64. */
static inline uint64_t random_word(uint64_t seed, uint64_t index)
{
    uint64_t word = seed + (index + 1) * 0x9e3779b97f4a7c15;

    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}
