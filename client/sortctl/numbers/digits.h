/* Reads decimal digits eight at a time, from text that has slack after its end. */
#pragma once

#include <string.h>

#include "client/sortctl/numbers/decimal.h"

/* The value of eight digits, one a byte, with the first in the lowest. */
static inline uint64_t join_digits(uint64_t digits)
{
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    return (digits * 10000 + (digits >> 32)) & 0xffffffff;
}

/* Reads up to eight digits onto the value without a branch for each, and says how many. */
static inline unsigned read_digits(const char *at, uint64_t *value)
{
    uint64_t bytes;

    memcpy(&bytes, at, sizeof bytes);
    bytes ^= 0x3030303030303030;

    uint64_t others = ((bytes + 0x7676767676767676) | bytes) & 0x8080808080808080;
    unsigned count = others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
    unsigned half_shift = 4 * (8 - count); /* A shift by 64 is not defined. */

    *value = *value * powers_of_ten[count] + join_digits(bytes << half_shift << half_shift);
    return count;
}
