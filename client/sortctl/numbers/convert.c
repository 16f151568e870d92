/* A decimal reaches a float by way of a double, with care that it is not rounded twice. */
#include "client/sortctl/numbers/convert.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/sortctl/base/key_kind.h"
#include "client/sortctl/base/memory.h"

/* 10^10 is the last power of ten that a float holds exactly; a double holds all in our table. */
#define FLOAT_EXACT_POWER 10

/* Enough significant digits to write any midpoint of two 16-bit floats exactly. */
#define MIDPOINT_DIGITS 110

static bool to_integer(const struct decimal *decimal, uint64_t min_size, uint64_t max,
                       uint64_t *bits)
{
    struct decimal_scale scale = decimal->scale;
    uint64_t size;

    if (scale.nan || scale.infinite || scale.inexact || scale.exponent < 0 ||
        scale.exponent >= POWER_OF_TEN_COUNT ||
        __builtin_mul_overflow(decimal->significand, powers_of_ten[scale.exponent], &size) ||
        size > (scale.negative ? min_size : max))
        return false;
    *bits = scale.negative ? -size : size;
    return true;
}

/* sortctl stays in the C locale, so strtod() needs a decimal point. */
static double round_text(struct substr text, bool single)
{
    char small[64];
    size_t size = substr_size(text);
    char *copy = size < sizeof small ? small : allocate(size + 1, 1);

    *(char *)mempcpy(copy, text.begin, size) = '\0';

    char *comma = strchr(copy, ',');

    if (comma)
        *comma = '.';

    double value = single ? strtof(copy, NULL) : strtod(copy, NULL);

    if (copy != small)
        free(copy);
    return value;
}

static double round_finite(const struct decimal *decimal, struct substr text, bool single)
{
    struct decimal_scale scale = decimal->scale;
    int power = abs(scale.exponent);

    if (decimal->significand >> (single ? FLT_MANT_DIG : DBL_MANT_DIG) ||
        power > (single ? FLOAT_EXACT_POWER : POWER_OF_TEN_COUNT - 1))
        return round_text(text, single);

    /*
     * One operation on two exact operands is correctly rounded. A double has over twice a float's
     * bits, so rounding that result again, to a float, is correct too.
     */
    double value = (double)decimal->significand;
    double factor = (double)powers_of_ten[power];

    value = scale.exponent < 0 ? value / factor : value * factor;
    return scale.negative ? -value : value;
}

/* A double's magnitude, cut to the precision of a 16-bit float. */
struct truncated_float {
    uint64_t bits;
    int rest; /* what was cut off, compared with half a step as by strcmp() */
};

static struct truncated_float truncate_double(double value, sortd_key_type type)
{
    const int stored = DBL_MANT_DIG - 1;
    int fraction_bits = float_fraction_bits(type);
    int min_exponent = 1 - (int)(float_infinity(type) >> fraction_bits) / 2;
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);

    int above_min = (int)(bits << 1 >> 1 >> stored) - (DBL_MAX_EXP - 1) - min_exponent;
    int cut = MIN(stored - fraction_bits + MAX(-above_min, 0), DBL_MANT_DIG + 1);
    uint64_t significand = bits % (UINT64_C(1) << stored) + (UINT64_C(1) << stored);
    uint64_t half = UINT64_C(1) << (cut - 1);
    uint64_t rest = significand % (2 * half);

    /* A normal number's leading 1 lands in the exponent's field, and adds the 1 that it lacks. */
    bits = ((uint64_t)MAX(above_min, 0) << fraction_bits) + (significand >> cut);
    return (struct truncated_float){bits, (rest > half) - (rest < half)};
}

static uint64_t round_truncated(struct truncated_float cut, bool negative, sortd_key_type type)
{
    uint64_t bits = cut.bits + (cut.rest ? cut.rest > 0 : cut.bits % 2);

    return MIN(bits, float_infinity(type)) | (negative ? key_sign_bit(type) : 0);
}

uint64_t double_to_key(double value, sortd_key_type type)
{
    uint64_t bits = 0;

    if (type == SORTD_F64)
        memcpy(&bits, &value, sizeof value);
    else if (type == SORTD_F32)
        memcpy(&bits, &(float){(float)value}, sizeof(float));
    else
        bits = round_truncated(truncate_double(value, type), value < 0, type);
    return bits;
}

/* If the nearest double is a midpoint, the decimal itself may still lie to one side of it. */
static uint64_t round_to_16_bits(const struct decimal *decimal, double nearest, sortd_key_type type)
{
    struct truncated_float cut = truncate_double(nearest, type);

    if (!cut.rest) {
        char text[MIDPOINT_DIGITS + sizeof "-1.e+100"];
        struct decimal midpoint;

        snprintf(text, sizeof text, "%.*e", MIDPOINT_DIGITS, nearest);
        decimal_parse(substr_of(text), '.', &midpoint);
        cut.rest = decimal_compare_magnitude(decimal, &midpoint);
    }
    return round_truncated(cut, decimal->scale.negative, type);
}

static bool to_float(const struct decimal *decimal, struct substr text, sortd_key_type type,
                     uint64_t *bits)
{
    struct decimal_scale scale = decimal->scale;
    uint64_t sign = key_sign_bit(type);

    if (scale.nan || scale.infinite) {
        *bits = scale.nan ? sign - 1 : float_infinity(type) | (scale.negative ? sign : 0);
        return true;
    }

    double value = round_finite(decimal, text, type == SORTD_F32);

    *bits = sortd_key_size(type) == 2 ? round_to_16_bits(decimal, value, type)
                                      : double_to_key(value, type);
    return (*bits & ~sign) != float_infinity(type);
}

bool decimal_to_key(const struct decimal *decimal, struct substr text, sortd_key_type type,
                    uint64_t *bits)
{
    uint64_t max = key_mask(type);

    switch (key_kind_of(type)) {
    case KIND_UNSIGNED:
        return to_integer(decimal, 0, max, bits);
    case KIND_SIGNED:
        return to_integer(decimal, max / 2 + 1, max / 2, bits);
    default:
        return to_float(decimal, text, type, bits);
    }
}
