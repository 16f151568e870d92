/* The readers of names, clocks, separators and epochs that the patterns are built from. */
#include "client/sortctl/logs/datetime.h"

#include "client/sortctl/logs/calendar.h"

static const char *const months[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

/* Any start of a name that has three letters or more stands for it, as "Sept" does. */
static const char *read_name(const char *at, const char *const *names, int count, int *index)
{
    *index = 0;
    if (!is_letter(at[0]) || !is_letter(at[1]))
        return NULL;
    for (; *index < count; ++*index) {
        const char *name = names[*index];
        size_t length = 0;

        while (name[length] && (at[length] | 0x20) == name[length])
            length++;
        if (length >= 3)
            return at + length;
    }
    return NULL;
}

/* What French, German, Spanish, Italian, Portuguese and Dutch locales write instead. */
static const struct {
    const char *name;
    int month;
} local_months[] = {
    {"janv", 1}, {"jän", 1},  {"ene", 1},  {"gen", 1},  {"févr", 2},  {"fev", 2},  {"mars", 3},
    {"mär", 3},  {"märz", 3}, {"mrt", 3},  {"avr", 4},  {"avril", 4}, {"abr", 4},  {"mai", 5},
    {"mag", 5},  {"mei", 5},  {"juin", 6}, {"juni", 6}, {"giu", 6},   {"juil", 7}, {"juli", 7},
    {"lug", 7},  {"août", 8}, {"ago", 8},  {"set", 9},  {"okt", 10},  {"ott", 10}, {"out", 10},
    {"déc", 12}, {"dez", 12}, {"dic", 12},
};

static const char *read_local_month(const char *at, struct datetime *datetime)
{
    for (size_t i = 0; i < ARRAY_LENGTH(local_months); i++) {
        const char *name = local_months[i].name;
        const char *end = (*at | 0x20) == *name ? skip_word(at, name) : NULL;

        if (end && !is_letter(*end)) {
            datetime->month = local_months[i].month;
            return end;
        }
    }
    return NULL;
}

const char *datetime_read_month(const char *at, struct datetime *datetime)
{
    const char *end = read_name(at, months, ARRAY_LENGTH(months), &datetime->month);

    datetime->month++;
    if (is_letter(*at) && (!end || is_letter(*end)))
        end = read_local_month(at, datetime);
    return end && end[0] == '.' && end[1] == ' ' ? end + 1 : end;
}

const char *datetime_read_weekday(const char *at)
{
    int index;

    return read_name(at, weekdays, ARRAY_LENGTH(weekdays), &index);
}

/* The end of "PM", "p.m." or "p. m.", given what follows the first letter. */
static const char *skip_meridiem(const char *at)
{
    if (*at == '.')
        return skip_word(at + 1 + (at[1] == ' '), "m.");
    return (*at | 0x20) == 'm' ? at + 1 : NULL;
}

/* Chinese, Japanese and Korean locales write these before the hour. */
static const char *read_asian_meridiem(const char *at, struct datetime *datetime)
{
    static const char *const words[] = {"上午", "下午", "午前", "午後", "오전", "오후"};

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        const char *end = skip_word(at, words[i]);

        if (end) {
            datetime->meridiem = i % 2 ? MERIDIEM_PM : MERIDIEM_AM;
            return end;
        }
    }
    return NULL;
}

/* As in "pm-01.example" and "am=1", but not in "PM-0600". */
static bool continues_name(const char *at)
{
    const char *digits_end = *at == '-' ? skip_digits(at + 1) : at;
    bool is_offset = digits_end == at + 5 || (digits_end == at + 3 && *digits_end == ':' &&
                                              skip_digits(digits_end + 1) == at + 6);

    return is_alphanumeric(*at) || (is_one_of(*at, "-_.=") && is_alphanumeric(at[1]) && !is_offset);
}

const char *datetime_read_am_pm(const char *at, struct datetime *datetime)
{
    bool afternoon = (*at | 0x20) == 'p';
    const char *end = afternoon || (*at | 0x20) == 'a' ? skip_meridiem(at + 1) : NULL;

    if (datetime->hour > 12 || datetime->meridiem)
        return NULL;
    if (*at & 0x80)
        return read_asian_meridiem(at, datetime);
    if (!end || continues_name(end))
        return NULL;
    datetime->meridiem = afternoon ? MERIDIEM_PM : MERIDIEM_AM;
    return end;
}

/* Java and spreadsheets write a no-break space here, which may be a narrow one. */
static const char *skip_blanks(const char *at)
{
    if (*at == '\xe2')
        return skip_word(at, "\xe2\x80\xaf");
    return *at == '\xc2' ? skip_word(at, "\xc2\xa0") : skip_spaces(at);
}

const char *datetime_skip_am_pm(const char *at, struct datetime *datetime)
{
    const char *word = skip_blanks(at);
    const char *end = word ? datetime_read_am_pm(word, datetime) : NULL;

    return end ? end : at;
}

const char *datetime_read_grouped_fraction(const char *at, struct datetime *datetime)
{
    const char *end = datetime_read_fraction(at, datetime);

    if (end != at + 3)
        return end;
    for (int64_t unit_ns = 1000; unit_ns && is_one_of(*end, "._'"); unit_ns /= 1000) {
        int group;

        if (skip_digits(end + 1) != end + 4)
            break;
        end = datetime_read_number(end + 1, 3, 3, &group);
        datetime->fraction_ns += group * unit_ns;
    }
    return end;
}

/* Up to three digits count milliseconds. Four or five before a colon are a process's number. */
static const char *read_fraction_after_colon(const char *colon, struct datetime *datetime)
{
    const char *end = skip_digits(colon + 1);
    long digits = end - colon - 1;
    int milliseconds;

    if (digits == 6 || digits == 7 || digits == 9 ||
        (digits > 3 && digits < 9 && is_one_of(*end, " \t\r\n]|,\"+Z")))
        return datetime_read_fraction(colon + 1, datetime);
    if (!digits || digits > 3 || *end == '.' ||
        (is_letter(*end) && (digits < 3 || !is_one_of(*end, "ZAP"))))
        return colon;
    datetime_read_number(colon + 1, 1, 3, &milliseconds);
    datetime->fraction_ns = milliseconds * (SECOND_NS / 1000);
    return end;
}

const char *datetime_read_clock_tail(const char *at, struct datetime *datetime)
{
    if ((*at == '.' || *at == ',') && is_digit(at[1]))
        at = datetime_read_grouped_fraction(at + 1, datetime);
    else if (*at == ':')
        at = read_fraction_after_colon(at, datetime);
    return datetime_skip_am_pm(at, datetime);
}

const char *datetime_read_clock(const char *at, struct datetime *datetime)
{
    const char *meridiem_end = is_digit(*at) ? NULL : datetime_read_am_pm(at, datetime);

    at = datetime_read_number(meridiem_end ? skip_spaces(meridiem_end) : at, 1, 2, &datetime->hour);
    if (!at || !is_one_of(*at, ":.-"))
        return NULL;

    char mark = *at;
    const char *minute = at + 1;

    at = datetime_read_number(minute, mark == ':' ? 1 : 2, 2, &datetime->minute);
    if (!at)
        return NULL;
    if (*at != mark || !is_digit(at[1]))
        return mark == ':' && at == minute + 2 ? datetime_skip_am_pm(at, datetime) : NULL;
    return datetime_read_clock_tail(datetime_read_number(at + 1, 1, 2, &datetime->second),
                                    datetime);
}

const char *datetime_read_separator(const char *at)
{
    static const char *const separators[] = {"T", "_", "--", "-",   "::", ":",   ",",
                                             "@", "|", "/ ", "at ", "][", "] [", "\" \""};

    at = skip_colours(at);

    const char *next = skip_spaces(at);

    for (size_t i = 0; i < ARRAY_LENGTH(separators) && !is_digit(*next); i++) {
        const char *end = skip_word(next, separators[i]);

        if (end)
            return skip_colours(skip_spaces(end));
    }
    return next > at ? skip_colours(next) : NULL;
}

/* daemontools adds 2^62 and ten seconds to the system's clock, and knows no later leap seconds. */
const char *datetime_read_tai64n(const char *at, struct datetime *datetime)
{
    static const char start[] = "40000000";
    const char *digit = at + strlen(start);
    uint64_t value = 0;

    if (*at != *start || strncmp(at, start, strlen(start)) != 0)
        return NULL;
    for (const char *end = digit + 16; digit < end; digit++) {
        if (!is_digit(*digit) && !is_one_of(*digit, "abcdef"))
            return NULL;
        value = value << 4 | (uint64_t)(is_digit(*digit) ? *digit - '0' : *digit - 'a' + 10);
    }
    datetime->is_epoch = true;
    datetime->epoch_ns = ((__int128)(value >> 32) - 10) * SECOND_NS + (uint32_t)value;
    return digit;
}

/* The decimal places of a nanosecond in the unit of a count with this many whole digits. */
static int epoch_places(long digits)
{
    if (digits <= 14)
        return digits <= 11 ? 9 : 6;
    return digits <= 17 ? 3 : 0;
}

const char *datetime_read_epoch(const char *at, bool whole, struct datetime *datetime)
{
    const long beyond_any_instant = 21;
    bool negative = *at == '-';
    const char *digit = at + negative;
    const char *point = skip_digits(digit);
    const char *end = point;
    int exponent = 0;

    if (point == digit)
        return NULL;
    if (!whole && *end == '.' && is_digit(end[1]))
        end = skip_digits(end + 1);
    at = end;
    if (end > point && (*at | 0x20) == 'e' && is_digit(at[1 + (at[1] == '+')]))
        at = datetime_read_number(at + 1 + (at[1] == '+'), 1, 2, &exponent);
    while (digit + 1 < point && *digit == '0')
        digit++;

    long digits = MIN(point - digit + exponent, beyond_any_instant);
    __int128 ns = 0;

    for (long left = digits + epoch_places(digits); left > 0; left--) {
        digit += digit == point && digit < end;
        ns = ns * 10 + (digit < end ? *digit++ - '0' : 0);
    }
    datetime->is_epoch = true;
    datetime->epoch_ns = negative ? -ns : ns;
    return at;
}
