/* Reads the fields of a date and time. Each function returns the end of its field, or NULL. */
#pragma once

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/zone_designator.h"
#include "client/sortctl/numbers/decimal.h"

struct datetime {
    int year;
    int month;
    int day;
    int day_of_year; /* 0 unless it stands for month and day */
    int hour;
    int minute;
    int second;
    int64_t fraction_ns;
    enum {
        MERIDIEM_NONE,
        MERIDIEM_AM,
        MERIDIEM_PM
    } meridiem; /* not yet applied to the hour */
    designator zone;

    bool is_epoch;
    __int128 epoch_ns;
};

static inline const char *datetime_read_number(const char *at, int min_digits, int max_digits,
                                               int *value)
{
    int count = 0;

    for (*value = 0; count < max_digits && is_digit(at[count]); count++)
        *value = *value * 10 + at[count] - '0';
    return count >= min_digits ? at + count : NULL;
}

/*
 * Compares eight bytes with a form in which '0' stands for any digit. Byte i of the result is then
 * the number whose two digits start at i.
 */
static inline bool datetime_read_pairs(const char *at, const char form[8], uint64_t digit_mask,
                                       uint8_t pairs[8])
{
    uint64_t bytes;
    uint64_t wanted;

    memcpy(&bytes, at, sizeof bytes);
    memcpy(&wanted, form, sizeof wanted);
    bytes ^= wanted;

    uint64_t tens = bytes * 10 + (bytes >> 8);

    memcpy(pairs, &tens, sizeof tens);
    return !((((bytes + 0x7676767676767676) | bytes) & 0x8080808080808080) | (bytes & ~digit_mask));
}

static inline bool datetime_read_clock_pairs(const char *at, uint8_t pairs[8])
{
    return datetime_read_pairs(at, "00:00:00", 0xffff00ffff00ffff, pairs);
}

/* Names are short or long, in any case. Months may be in a few languages besides English. */
const char *datetime_read_month(const char *at, struct datetime *datetime);
const char *datetime_read_weekday(const char *at);

/* Digits after a decimal mark. Those beyond the ninth are skipped. */
static inline const char *datetime_read_fraction(const char *at, struct datetime *datetime)
{
    uint64_t value = 0;
    unsigned count = read_digits(at, &value);

    datetime->fraction_ns = (int64_t)(value * powers_of_ten[9 - count]);
    if (count < 8 || !is_digit(at[count]))
        return count ? at + count : NULL;
    datetime->fraction_ns += at[count] - '0';
    return skip_digits(at + count);
}

/* The same, and any further groups of three digits, as in ".427.722". */
const char *datetime_read_grouped_fraction(const char *at, struct datetime *datetime);

/* AM or PM, before the hour or after it. */
const char *datetime_read_am_pm(const char *at, struct datetime *datetime);

/* Blanks and then AM or PM, if that is there. Never NULL. */
const char *datetime_skip_am_pm(const char *at, struct datetime *datetime);

/* Hours and minutes, with seconds, a fraction and AM or PM if they are there. */
const char *datetime_read_clock(const char *at, struct datetime *datetime);

/* What may follow the seconds of a clock. Never NULL. */
const char *datetime_read_clock_tail(const char *at, struct datetime *datetime);

/* What stands between a date and a clock. */
const char *datetime_read_separator(const char *at);

/* The 24 hexadecimal digits of daemontools' stamps. */
const char *datetime_read_tai64n(const char *at, struct datetime *datetime);

/* A count since 1970, whose size gives its unit. Unless whole, it may have a fraction. */
const char *datetime_read_epoch(const char *at, bool whole, struct datetime *datetime);
