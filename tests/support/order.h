/*
 * The order that every sort must give, written with C's own comparisons. It shares no code and no
 * bit tricks with the sorters that it judges.
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "sortd.h"

struct order {
    sortd_key_type type;
    bool descending;
    uint32_t bit_low; /* both zero: the whole key */
    uint32_t bit_high;
};

static inline uint32_t key_size(sortd_key_type type)
{
    if (type == SORTD_U8 || type == SORTD_I8)
        return 1;
    if (type == SORTD_U16 || type == SORTD_I16 || type == SORTD_F16 || type == SORTD_BF16)
        return 2;
    return type == SORTD_U32 || type == SORTD_I32 || type == SORTD_F32 ? 4 : 8;
}

static inline bool key_is_float(sortd_key_type type)
{
    return type == SORTD_F32 || type == SORTD_F64 || type == SORTD_F16 || type == SORTD_BF16;
}

static inline bool key_is_unsigned(sortd_key_type type)
{
    return type == SORTD_U32 || type == SORTD_U64 || type == SORTD_U8 || type == SORTD_U16;
}

/* An element travels as its bits, in the low end of a word. */
static inline uint64_t element_get(const void *array, uint32_t size_bytes, uint64_t index)
{
    if (size_bytes < 4)
        return size_bytes == 1 ? ((const uint8_t *)array)[index] : ((const uint16_t *)array)[index];
    return size_bytes == 4 ? ((const uint32_t *)array)[index] : ((const uint64_t *)array)[index];
}

static inline void element_set(void *array, uint32_t size_bytes, uint64_t index, uint64_t bits)
{
    if (size_bytes == 1)
        ((uint8_t *)array)[index] = (uint8_t)bits;
    else if (size_bytes == 2)
        ((uint16_t *)array)[index] = (uint16_t)bits;
    else if (size_bytes == 4)
        ((uint32_t *)array)[index] = (uint32_t)bits;
    else
        ((uint64_t *)array)[index] = bits;
}

static inline double half_as_real(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023) / 1024;
    double size = exponent ? (1 + fraction) * (1U << exponent) / 32768 : fraction / 16384;

    if (exponent == 31)
        size = fraction > 0 ? NAN : INFINITY;
    return bits & 0x8000 ? -size : size;
}

static inline double key_as_real(sortd_key_type type, uint64_t bits)
{
    uint32_t low_bits = (uint32_t)(type == SORTD_BF16 ? bits << 16 : bits);
    float narrow;
    double wide;

    if (type == SORTD_F16)
        return half_as_real(bits);
    memcpy(&narrow, &low_bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return type == SORTD_F64 ? wide : narrow;
}

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

/* Negative if key a goes first, positive if b does, and zero if they keep their input order. */
static inline int order_compare(const struct order *order, uint64_t a, uint64_t b)
{
    int direction = order->descending ? -1 : 1;

    if (key_is_float(order->type)) {
        double x = key_as_real(order->type, a);
        double y = key_as_real(order->type, b);

        if (isnan(x) || isnan(y))
            return !!isnan(x) - !!isnan(y);
        return direction * THREE_WAY(x, y);
    }
    if (order->type == SORTD_I8)
        return direction * THREE_WAY((int8_t)a, (int8_t)b);
    if (order->type == SORTD_I16)
        return direction * THREE_WAY((int16_t)a, (int16_t)b);
    if (order->type == SORTD_I32)
        return direction * THREE_WAY((int32_t)a, (int32_t)b);
    if (order->type == SORTD_I64)
        return direction * THREE_WAY((int64_t)a, (int64_t)b);
    if (order->bit_high) {
        uint64_t mask = UINT64_MAX >> (64 - order->bit_high) >> order->bit_low << order->bit_low;

        return direction * THREE_WAY(a & mask, b & mask);
    }
    return direction * THREE_WAY(a, b);
}
