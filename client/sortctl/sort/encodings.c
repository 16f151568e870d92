/* The encodings of numbers, months and random order. version.c has that of versions. */
#include "client/sortctl/sort/encodings.h"

#include <endian.h>
#include <float.h>
#include <math.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/numbers/decimal_bytes.h"
#include "client/sortctl/sort/hash.h"
#include "client/sortctl/sort/locale.h"

/* The suffixes of -h, from the smallest. */
#define UNIT_LETTERS "KMGTPEZY"

/* x87's long double is padded. */
#define LONG_DOUBLE_BYTES (LDBL_MANT_DIG == 64 ? 10 : sizeof(long double))
#define MANTISSA_WORDS howmany(LDBL_MANT_DIG, 32)

/* The first byte for -g. */
enum general_class {
    GENERAL_NO_NUMBER,
    GENERAL_NAN,
    GENERAL_NEGATIVE,
    GENERAL_ZERO,
    GENERAL_POSITIVE,
};

static inline int first_byte(struct substr text)
{
    return text.begin < text.end ? (unsigned char)*text.begin : 0;
}

/* Takes a digit off the text, and makes it part of the decimal unless it is a leading zero. */
static inline void take_digit(struct substr *text, struct decimal *decimal)
{
    if (*text->begin != '0') {
        decimal->digits.begin = decimal->digits.begin ? decimal->digits.begin : text->begin;
        decimal->digits.end = text->begin + 1;
    }
    text->begin++;
}

/* The number that starts the text, or zero. Separators may stand anywhere before the point. */
static inline struct decimal read_decimal(struct substr text)
{
    struct decimal decimal = {.scale.negative = first_byte(text) == '-'};

    for (text.begin += decimal.scale.negative; text.begin < text.end;) {
        if (is_digit(*text.begin)) {
            take_digit(&text, &decimal);
            decimal.shift += decimal.digits.begin != NULL;
        } else if (first_byte(text) == sort_locale.thousands_separator) {
            text.begin++;
        } else {
            break;
        }
    }
    if (first_byte(text) != sort_locale.decimal_point)
        return decimal;
    for (text.begin++; is_digit((char)first_byte(text));) {
        take_digit(&text, &decimal);
        decimal.shift -= decimal.digits.begin == NULL;
    }
    return decimal;
}

void encode_number(struct substr text, struct byte_buffer *key)
{
    struct decimal decimal = read_decimal(skip_blanks(text));
    unsigned char *to = byte_buffer_reserve(key, decimal_bytes_limit(&decimal));

    byte_buffer_commit(key, decimal_bytes_put(&decimal, false, to));
}

static inline bool starts_with(struct substr text, int byte)
{
    return text.begin < text.end && *text.begin == byte;
}

/*
 * The rank of a number's suffix, with the number's sign. It is 0 for zero, and if a thousands
 * separator is not between two digits.
 */
static int unit_rank(struct substr text)
{
    bool negative = starts_with(text, '-');
    bool nonzero = false;
    bool in_fraction = false;

    for (text.begin += negative; text.begin < text.end; text.begin++) {
        if (is_digit(*text.begin)) {
            nonzero |= *text.begin != '0';
            if (in_fraction || substr_size(text) < 3 || !is_digit(text.begin[2]))
                continue;
            text.begin += text.begin[1] == sort_locale.thousands_separator;
        } else if (!in_fraction && starts_with(text, sort_locale.decimal_point)) {
            in_fraction = true;
        } else {
            break;
        }
    }

    int letter = starts_with(text, 'k') ? 'K' : first_byte(text);
    const char *unit = letter ? strchr(UNIT_LETTERS, letter) : NULL;
    int rank = unit && nonzero ? (int)(unit - UNIT_LETTERS) + 1 : 0;

    return negative ? -rank : rank;
}

static void put_byte(struct byte_buffer *key, unsigned char byte)
{
    *byte_buffer_reserve(key, 1) = byte;
    key->size++;
}

void encode_human_number(struct substr text, struct byte_buffer *key)
{
    put_byte(key, (unsigned char)(unit_rank(skip_blanks(text)) + (int)strlen(UNIT_LETTERS)));
    encode_number(text, key);
}

/* The binary exponent and then the mantissa, complemented if the value is negative. */
static void put_magnitude(struct byte_buffer *key, long double value)
{
    uint32_t flip = value < 0 ? UINT32_MAX : 0;
    int exponent = LDBL_MAX_EXP + 1;
    long double fraction = isinf(value) ? 0 : frexpl(fabsl(value), &exponent);
    uint16_t biased = htobe16((uint16_t)((uint32_t)(exponent + INT16_MAX) ^ flip));

    byte_buffer_append(key, (struct substr){(char *)&biased, (char *)(&biased + 1)});
    for (int i = 0; i < MANTISSA_WORDS; i++) {
        fraction *= 0x1p32L;

        uint32_t whole = (uint32_t)fraction;
        uint32_t bytes = htobe32(whole ^ flip);

        byte_buffer_append(key, (struct substr){(char *)&bytes, (char *)(&bytes + 1)});
        fraction -= whole;
    }
}

void encode_general_number(struct substr text, struct byte_buffer *key)
{
    /* The room for the key first holds the text, with the NUL that strtold() needs. */
    char *string = (char *)byte_buffer_reserve(key, substr_size(text) + 1);
    char *end;

    *(char *)mempcpy(string, text.begin, substr_size(text)) = '\0';

    long double value = strtold(string, &end);

    if (end == string) {
        put_byte(key, GENERAL_NO_NUMBER);
    } else if (isnan(value)) { /* GNU sort orders NaNs by their bytes in memory. */
        put_byte(key, GENERAL_NAN);
        byte_buffer_append(key,
                           (struct substr){(char *)&value, (char *)&value + LONG_DOUBLE_BYTES});
    } else if (value == 0) {
        put_byte(key, GENERAL_ZERO);
    } else {
        put_byte(key, value < 0 ? GENERAL_NEGATIVE : GENERAL_POSITIVE);
        put_magnitude(key, value);
    }
}

void encode_month(struct substr text, struct byte_buffer *key)
{
    put_byte(key, month_number(text));
}

void encode_random(struct substr text, struct byte_buffer *key)
{
    uint64_t hash = htobe64(hash_bytes(text));

    byte_buffer_append(key, (struct substr){(char *)&hash, (char *)(&hash + 1)});
    byte_buffer_append(key, text);
}
