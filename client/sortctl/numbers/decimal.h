/* Parses and compares decimal numbers exactly, however long the significand and the exponent. */
#pragma once

#include "client/sortctl/base/ascii.h"

/* 10^0 to 10^19: all that fit 64 bits. */
#define POWER_OF_TEN_COUNT 20
extern const uint64_t powers_of_ten[POWER_OF_TEN_COUNT];

/* A scale's exponent is clamped to this, which is far beyond any double. */
#define MAX_SCALE_EXPONENT 2000

/* A number's sign, exponent and flags, in two bytes. */
struct decimal_scale {
    signed short exponent : 12;
    bool negative : 1;
    bool inexact : 1; /* digits were cut off, or the exponent was clamped */
    bool infinite : 1;
    bool nan : 1;
};

struct decimal {
    /* The value, unless scale.inexact is set: significand * 10^scale.exponent. */
    uint64_t significand;
    struct decimal_scale scale;

    /* The exact value: 0.digits * 10^(shift + written exponent). */
    struct substr
        digits; /* from the first to the last that is not 0; the point may be among them */
    int64_t shift;
    struct substr exponent_digits;
    bool exponent_negative;
};

/* Reads all of text, which has no blanks around it. point is '.' or ','. Empty text is NaN. */
bool decimal_parse(struct substr text, char point, struct decimal *decimal);

/* Orders two finite numbers of one sign by their magnitude, like strcmp(). */
int decimal_compare_magnitude(const struct decimal *a, const struct decimal *b);

/* The value must not be 0. 1233 / 4096 is just under log10(2). */
static inline int count_digits(uint64_t value)
{
    int digits = (64 - __builtin_clzll(value)) * 1233 / 4096;

    return digits + (value >= powers_of_ten[digits]);
}

/* Consumes the next of a decimal's digits. It is 0 past the last. */
static inline int take_significant(struct substr *digits)
{
    if (digits->begin == digits->end)
        return 0;
    while (!is_digit(*digits->begin))
        digits->begin++;
    return *digits->begin++ - '0';
}

/* The value of eight digits, one a byte, with the first in the lowest. */
static inline uint64_t join_digits(uint64_t digits)
{
    digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
    digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffff;
    return (digits * 10000 + (digits >> 32)) & 0xffffffff;
}

/* Appends up to eight digits to the value, and says how many. Eight bytes must be readable. */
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
