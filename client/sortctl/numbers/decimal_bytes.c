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

/* A branch on the condition would be mispredicted, since it is a number's sign. */
static void complement_if(bool condition, unsigned char *begin, const unsigned char *end)
{
    for (; begin < end; begin++)
        *begin ^= (unsigned char)-condition;
}

/* Writes the sum of digits and addend, which is positive: its length, and a byte for each digit. */
static unsigned char *put_sum(struct substr digits, int64_t addend, unsigned char *to)
{
    unsigned char *sum = to + sizeof(uint32_t);
    unsigned char *end = sum + MAX(substr_size(digits), MAX_WORD_DIGITS) + 1;
    unsigned char *first = end;

    for (int64_t carry = addend; carry || substr_size(digits);) {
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
    complement_if(negative, to + 1, end);
    return end;
}

static unsigned char *put_word_exponent(int64_t exponent, unsigned char *to)
{
    if (llabs(exponent) > MAX_SHORT_EXPONENT)
        return put_long_exponent(exponent < 0, (struct substr){0}, llabs(exponent), to);
    *to = (unsigned char)(FIRST_EXPONENT_0 + exponent);
    return to + 1;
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
    return put_word_exponent(decimal->shift + (negative ? -exponent : exponent), to);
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

/* Like put_digits(), for a value of count digits. It works from the last pair back. */
static unsigned char *put_word_digits(uint64_t value, int count, unsigned char *to)
{
    unsigned char *end = to + howmany(count, 2);
    unsigned char *at = end;

    if (count % 2) {
        *--at = (unsigned char)(2 * (value % 10 * 10) + 1);
        value /= 10;
    }
    for (; at > to; value /= 100)
        *--at = (unsigned char)(2 * (value % 100) + 1);
    while (end[-1] == 1)
        end--;
    end[-1]--;
    return end;
}

/* The one byte of zero, an infinity or NaN. */
static unsigned char *put_special(struct decimal_scale scale, bool descending, unsigned char *to)
{
    *to = scale.nan ? FIRST_NAN : scale.infinite ? FIRST_INFINITY : FIRST_ZERO;
    complement_if(*to == FIRST_INFINITY && scale.negative != descending, to, to + 1);
    return to + 1;
}

size_t decimal_bytes_limit(const struct decimal *decimal)
{
    size_t exponent_digits = MAX(substr_size(decimal->exponent_digits), MAX_WORD_DIGITS) + 1;

    return 1 + sizeof(uint32_t) + exponent_digits + howmany(substr_size(decimal->digits), 2);
}

unsigned char *decimal_bytes_put(const struct decimal *decimal, bool descending, unsigned char *to)
{
    if (decimal->scale.nan || decimal->scale.infinite || !substr_size(decimal->digits))
        return put_special(decimal->scale, descending, to);

    unsigned char *end = put_digits(decimal->digits, put_exponent(decimal, to));

    complement_if(decimal->scale.negative != descending, to, end);
    return end;
}

unsigned char *decimal_bytes_put_scaled(uint64_t significand, struct decimal_scale scale,
                                        bool descending, unsigned char *to)
{
    if (!significand)
        return put_special(scale, descending, to);

    int count = count_digits(significand);
    unsigned char *end =
        put_word_digits(significand, count, put_word_exponent(scale.exponent + count, to));

    complement_if(scale.negative != descending, to, end);
    return end;
}
