/*
 * Encodes a decimal of any size as bytes that memcmp() puts in numeric order. Equal numbers, such
 * as -0 and 0.0, give equal bytes. No encoding is a prefix of another, so other keys may follow it.
 */
#pragma once

#include "client/sortctl/numbers/decimal.h"

/* The room that decimal_bytes_put() needs. */
size_t decimal_bytes_limit(const struct decimal *decimal);

/*
 * Returns where the bytes end. NaN comes last in both directions, and no first byte is 0xff. It
 * reads only the exact value and the scale's negative, infinite and nan, and skips whatever among
 * the digits is not one.
 */
unsigned char *decimal_bytes_put(const struct decimal *decimal, bool descending, unsigned char *to);

#define MAX_SCALED_BYTES 32

/* The same bytes, and sooner, for a significand with a scale that is not inexact. */
unsigned char *decimal_bytes_put_scaled(uint64_t significand, struct decimal_scale scale,
                                        bool descending, unsigned char *to);
