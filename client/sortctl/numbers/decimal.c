/* A decimal points into its text, and also has a 64-bit approximation for making keys. */
#include "client/sortctl/numbers/decimal.h"

/* Larger than any shift, since a shift counts bytes of the input. */
#define EXPONENT_SATURATED (INT64_C(1) << 50)

const uint64_t powers_of_ten[POWER_OF_TEN_COUNT] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
    10000000000000000000U,
};

/* Each take_ function consumes the start of the text. */
static bool take_byte(struct substr *text, char byte)
{
    bool found = text->begin < text->end && *text->begin == byte;

    text->begin += found;
    return found;
}

static bool take_minus(struct substr *text)
{
    return !take_byte(text, '+') && take_byte(text, '-');
}

static struct substr take_digits(struct substr *text)
{
    struct substr digits = {text->begin, text->begin};

    while (digits.end < text->end && is_digit(*digits.end))
        digits.end++;
    text->begin = digits.end;
    return digits;
}

/* The exponent's digit for 10^(place - 1), with its sign. */
static int exponent_digit(const struct decimal *decimal, size_t place)
{
    struct substr digits = decimal->exponent_digits;
    int digit = place <= substr_size(digits) ? *(digits.end - place) - '0' : 0;

    return decimal->exponent_negative ? -digit : digit;
}

/* a's written exponent minus b's. Once that is huge, later digits cannot change its sign. */
static int64_t exponent_difference(const struct decimal *a, const struct decimal *b)
{
    size_t place = MAX(substr_size(a->exponent_digits), substr_size(b->exponent_digits));
    int64_t difference = 0;

    for (; place && difference < EXPONENT_SATURATED && difference > -EXPONENT_SATURATED; place--)
        difference = difference * 10 + exponent_digit(a, place) - exponent_digit(b, place);
    return difference;
}

/* Takes as many digits as fit 64 bits. */
static void approximate(struct decimal *decimal)
{
    static const struct decimal no_exponent;
    int64_t exponent = decimal->shift + exponent_difference(decimal, &no_exponent);
    uint64_t significand = 0;
    const char *at = decimal->digits.begin;

    for (; at < decimal->digits.end; at++) {
        unsigned digit = (unsigned)(*at - '0');

        if (digit > 9)
            continue;
        if (significand >= UINT64_MAX / 10 && significand > (UINT64_MAX - digit) / 10)
            break;
        significand = significand * 10 + digit;
        exponent--;
    }

    int64_t clamped = MAX(-MAX_SCALE_EXPONENT, MIN(exponent, MAX_SCALE_EXPONENT));

    decimal->significand = significand;
    decimal->scale.exponent = (short)clamped;
    decimal->scale.inexact = at < decimal->digits.end || clamped != exponent;
}

bool decimal_parse(struct substr text, char point, struct decimal *decimal)
{
    if (text.begin == text.end) {
        *decimal = (struct decimal){.scale.nan = true};
        return true;
    }
    *decimal = (struct decimal){.scale.negative = take_minus(&text)};

    struct substr whole = take_digits(&text);
    struct substr fraction = take_byte(&text, point) ? take_digits(&text) : whole;

    if (!substr_size(whole) && !substr_size(fraction)) {
        text.begin = whole.begin;
        decimal->scale.infinite = equals_any_case(text, "inf") || equals_any_case(text, "infinity");
        decimal->scale.nan = equals_any_case(text, "nan");
        return decimal->scale.infinite || decimal->scale.nan;
    }
    if (take_byte(&text, 'e') || take_byte(&text, 'E')) {
        decimal->exponent_negative = take_minus(&text);
        decimal->exponent_digits = take_digits(&text);
        if (!substr_size(decimal->exponent_digits))
            return false;
    }
    if (text.begin != text.end)
        return false;

    struct substr digits = {whole.begin, fraction.end};

    while (digits.begin < digits.end && (*digits.begin == '0' || *digits.begin == point))
        digits.begin++;
    while (digits.begin < digits.end && (digits.end[-1] == '0' || digits.end[-1] == point))
        digits.end--;
    decimal->digits = digits;
    decimal->shift = whole.end - digits.begin + (digits.begin > whole.end);
    if (substr_size(digits))
        approximate(decimal);
    return true;
}

int decimal_compare_magnitude(const struct decimal *a, const struct decimal *b)
{
    struct substr left = a->digits;
    struct substr right = b->digits;

    if (substr_size(left) && substr_size(right)) {
        int64_t difference = exponent_difference(a, b) + a->shift - b->shift;

        while (!difference && substr_size(left) && substr_size(right))
            difference = take_significant(&left) - take_significant(&right);
        if (difference)
            return difference < 0 ? -1 : 1;
    }

    /* The last digit is never 0, so whichever has digits left is the larger. */
    return (substr_size(left) > 0) - (substr_size(right) > 0);
}
