/*
 * A positive number 0.DIGITS * 10^EXPONENT is one byte for its exponent, and then a byte for each
 * two digits. An exponent that does not fit the first byte follows it, as a count and digits. A
 * negative number is the complement of its magnitude, and so is a positive one in descending order.
 */
#include "client/sortctl/numbers/decimal_bytes.h"

#include <endian.h>
#include <stdlib.h>

#define MAX_SHORT_EXPONENT 60

/* Up to this many digits, a written exponent plus the shift fits 64 bits. */
#define MAX_WORD_DIGITS 18

/* The first byte, for what is not negative. */
enum {
    FIRST_ZERO = 0x80,
    FIRST_TINY, /* the exponent is below -MAX_SHORT_EXPONENT */
    FIRST_EXPONENT_0 = FIRST_TINY + 1 + MAX_SHORT_EXPONENT,
    FIRST_HUGE = FIRST_EXPONENT_0 + MAX_SHORT_EXPONENT + 1,
    FIRST_INFINITY,
    FIRST_NAN,
};

static void complement(unsigned char *begin, const unsigned char *end)
{
    for (; begin < end; begin++)
        *begin = (unsigned char)~*begin;
}

/* Writes the sum of digits and addend, which is positive: its length, and a byte for each digit. */
static unsigned char *put_sum(struct substr digits, int64_t addend, unsigned char *to)
{
    unsigned char *sum = to + sizeof(uint32_t);
    unsigned char *end = sum + MAX(substr_size(digits), MAX_WORD_DIGITS) + 1;
    unsigned char *first = end;

    for (int64_t carry = addend; first > sum;) {
        carry += substr_size(digits) ? *--digits.end - '0' : 0;
        *--first = (unsigned char)((carry % 10 + 10) % 10);
        carry = (carry - *first) / 10;
    }
    while (!*first)
        first++;

    uint32_t length = (uint32_t)(end - first);

    memcpy(to, &(uint32_t){htobe32(length)}, sizeof length);
    memmove(sum, first, length);
    return sum + length;
}

/* The exponent's magnitude is digits plus addend. */
static unsigned char *put_long_exponent(bool negative, struct substr digits, int64_t addend,
                                        unsigned char *to)
{
    unsigned char *end = put_sum(digits, addend, to + 1);

    *to = negative ? FIRST_TINY : FIRST_HUGE;
    if (negative)
        complement(to + 1, end);
    return end;
}

static unsigned char *put_exponent(const struct decimal *decimal, unsigned char *to)
{
    struct substr digits = decimal->exponent_digits;
    bool negative = decimal->exponent_negative;
    int64_t exponent = 0;

    while (substr_size(digits) && *digits.begin == '0')
        digits.begin++;
    if (substr_size(digits) > MAX_WORD_DIGITS)
        return put_long_exponent(negative, digits, negative ? -decimal->shift : decimal->shift, to);

    for (; substr_size(digits); digits.begin++)
        exponent = exponent * 10 + (*digits.begin - '0');
    exponent = decimal->shift + (negative ? -exponent : exponent);
    if (llabs(exponent) > MAX_SHORT_EXPONENT)
        return put_long_exponent(exponent < 0, digits, llabs(exponent), to);
    *to = (unsigned char)(FIRST_EXPONENT_0 + exponent);
    return to + 1;
}

/* A byte is twice the value of two digits, plus 1 if more follow. */
static unsigned char *put_digits(struct substr digits, unsigned char *to)
{
    while (substr_size(digits)) {
        int pair = 10 * take_significant(&digits);

        pair += take_significant(&digits);
        *to++ = (unsigned char)(2 * pair + 1);
    }
    to[-1]--;
    return to;
}

size_t decimal_bytes_limit(const struct decimal *decimal)
{
    size_t exponent_digits = MAX(substr_size(decimal->exponent_digits), MAX_WORD_DIGITS) + 1;

    return 1 + sizeof(uint32_t) + exponent_digits + howmany(substr_size(decimal->digits), 2);
}

unsigned char *decimal_bytes_put(const struct decimal *decimal, bool descending, unsigned char *to)
{
    unsigned char *end = to + 1;

    if (decimal->scale.nan || (!decimal->scale.infinite && !substr_size(decimal->digits))) {
        *to = decimal->scale.nan ? FIRST_NAN : FIRST_ZERO;
        return end;
    }
    if (decimal->scale.infinite)
        *to = FIRST_INFINITY;
    else
        end = put_digits(decimal->digits, put_exponent(decimal, to));
    if (decimal->scale.negative != descending)
        complement(to, end);
    return end;
}
