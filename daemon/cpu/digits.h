/* Chooses the digits that records are sorted by. */
#pragma once

#include "daemon/cpu/kernels.h"

#define MAX_PASSES 6

/* Digits with one base, the most significant first. */
struct digits {
    unsigned count;
    struct digit at[MAX_PASSES];
    unsigned width; /* the most bits of one */
    uint64_t base;
    uint64_t open_bits; /* those that vary in the distances from the base, and are in no digit */
};

#define MAX_TIE_SAMPLES 2048

/* Scratch for digits_extend(). */
struct tie_sample {
    size_t count;
    uint64_t ordinals[MAX_TIE_SAMPLES];
    uint16_t slots[2 * MAX_TIE_SAMPLES]; /* a hash table of the ordinals' indices */
};

static inline unsigned bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The top bits in which the ordinals differ: as many as are wanted, or all if there are fewer. */
struct digit leading_digit(const struct ordinal_stats *stats, unsigned wanted_bits);

/* The one or two digits that would tell almost all of these records apart, if evenly spread. */
struct digits digits_for(const struct ordinal_stats *stats, size_t count);

/* Adds the further digits that a sample of the records says are worth a pass. */
void digits_extend(struct digits *digits, const struct cpu_kernels *kernels,
                   const struct key_order *order, const char *records, size_t count,
                   struct tie_sample *sample);
