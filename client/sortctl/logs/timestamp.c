/* Matches a layout's pattern against text, and converts the fields to nanoseconds. */
#include "client/sortctl/logs/timestamp.h"

#include <arpa/inet.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/calendar.h"
#include "client/sortctl/logs/datetime.h"

/* As in POSIX, 69 is 1969 and 68 is 2068. */
#define FIRST_SHORT_YEAR 69

static const char *or_else(const char *end, const char *at)
{
    return end ? end : at;
}

static const char *read_short_year(const char *at, struct datetime *datetime)
{
    at = datetime_read_number(at, 2, 2, &datetime->year);
    datetime->year += datetime->year < FIRST_SHORT_YEAR ? 2000 : 1900;
    return at;
}

static const char *read_milliseconds(const char *at, struct datetime *datetime)
{
    int count;

    at = datetime_read_number(at, 1, 3, &count);
    datetime->fraction_ns = count * (SECOND_NS / 1000);
    return at;
}

static const char *read_day_of_year(const char *at, bool padded, struct datetime *datetime)
{
    at = datetime_read_number(at, padded ? 3 : 1, 3, &datetime->day_of_year);
    return datetime->day_of_year ? at : NULL;
}

/* Syslog names a host by its address if it has no name, and "2001:db8::1" starts like a year. */
static bool is_ipv6_address(const char *at)
{
    char text[INET6_ADDRSTRLEN] = "";
    struct in6_addr address;

    if (*skip_digits(at) != ':')
        return false;
    for (size_t i = 0; i + 1 < sizeof text && (is_alphanumeric(at[i]) || at[i] == ':'); i++)
        text[i] = at[i];
    return inet_pton(AF_INET6, text, &address) == 1;
}

static const char *read_full_clock(const char *at, struct datetime *datetime)
{
    const char *hour = at;

    while (*hour & 0x80 && hour - at < 8) /* AM or PM in an Asian locale */
        hour++;

    const char *colon = skip_digits(hour + (hour > at && *hour == ' '));

    if (colon[0] != ':' || skip_digits(colon + 1) != colon + 3 || colon[3] != ':' ||
        skip_digits(colon + 4) != colon + 6)
        return NULL;
    return datetime_read_clock(at, datetime);
}

static const char *skip_seconds(const char *at, struct datetime *datetime)
{
    if (*at != ':' || skip_digits(at + 1) != at + 3)
        return datetime_skip_am_pm(at, datetime);
    return datetime_read_clock_tail(datetime_read_number(at + 1, 2, 2, &datetime->second),
                                    datetime);
}

static const char *skip_bare_fraction(const char *at, struct datetime *datetime)
{
    long digits = skip_digits(at) - at;

    return digits == 3 || digits == 6 || digits == 9 ? datetime_read_fraction(at, datetime) : at;
}

static const char *skip_ordinal_suffix(const char *at)
{
    static const char *const suffixes[] = {"st", "nd", "rd", "th"};
    struct substr suffix = letters_at(at);

    return is_listed(suffix, suffixes, ARRAY_LENGTH(suffixes)) ? suffix.end : NULL;
}

/* The directives that only the table of layouts uses. layouts.h describes them. */
static const char *match_extension(char directive, const char *at, struct datetime *datetime)
{
    const char *end;

    switch (directive) {
    case '/':
        return is_one_of(*at, "-/.") ? at + 1 : NULL;
    case '-':
        end = skip_spaces(at + is_one_of(*at, "-/.,"));
        return end > at ? end : NULL;
    case '_':
        return datetime_read_separator(at);
    case '~':
        return datetime_read_clock(at, datetime);
    case '.':
        return datetime_read_clock_tail(at, datetime);
    case ':':
        return read_full_clock(at, datetime);
    case ';':
        return skip_seconds(at, datetime);
    case '&':
        return datetime_skip_am_pm(at, datetime);
    case '+':
        return skip_bare_fraction(at, datetime);
    case '@':
        return datetime_read_tai64n(at, datetime);
    case '?':
        end = datetime_read_weekday(at);
        return end ? skip_spaces(end + (*end == ',')) : at;
    case '^':
        return or_else(designator_read(at, true, &datetime->zone), skip_unlisted_abbreviation(at));
    case '=':
        return designator_read_minutes(at, &datetime->zone);
    case 'o':
        return skip_ordinal_suffix(at);
    case '#':
        return is_ipv6_address(at) ? NULL : at;
    case '$':
        end = datetime_read_separator(at);
        return end && datetime_read_clock(end, &(struct datetime){0}) ? NULL : at;
    case '!':
        return is_one_of(*at, "IWEF") ? at + 1 : NULL;
    default:
        return *at == directive ? at + 1 : NULL;
    }
}

/* rest is the pattern from the directive's letter on. */
static const char *match_directive(const char *rest, unsigned traits, const char *at,
                                   struct datetime *datetime)
{
    int min = traits & LAYOUT_PADDED ? 2 : 1;

    switch (*rest) {
    case 'Y':
        return datetime_read_number(at, 4, 4, &datetime->year);
    case 'y':
        return read_short_year(at, datetime);
    case 'm':
        return datetime_read_number(at, min, 2, &datetime->month);
    case 'b':
        return datetime_read_month(at, datetime);
    case 'd':
        return datetime_read_number(at + (*at == ' ' && traits & LAYOUT_FROM_OPTION), min, 2,
                                    &datetime->day);
    case 'j':
        return read_day_of_year(at, traits & LAYOUT_PADDED, datetime);
    case 'a':
        return datetime_read_weekday(at);
    case 'H':
        return datetime_read_number(at, min, 2, &datetime->hour);
    case 'M':
        return datetime_read_number(at, min, 2, &datetime->minute);
    case 'S':
        return datetime_read_number(at, min, 2, &datetime->second);
    case 'f':
        return (rest[1] == '.' ? datetime_read_fraction : datetime_read_grouped_fraction)(at,
                                                                                          datetime);
    case 'L':
        return read_milliseconds(at, datetime);
    case 'p':
        return datetime_read_am_pm(at, datetime);
    case 's':
        return datetime_read_epoch(at, rest[1] == '.', datetime);
    case 'z':
        return designator_read(at, true, &datetime->zone);
    default:
        return match_extension(*rest, at, datetime);
    }
}

static const char *match(const char *pattern, unsigned traits, const char *at,
                         struct datetime *datetime)
{
    for (; at && *pattern; pattern++) {
        if (*pattern == '%')
            at = match_directive(++pattern, traits, at, datetime);
        else if (*pattern == ' ')
            at = is_space(*at) ? skip_spaces(at) : NULL;
        else
            at = *at == *pattern || (is_letter(*at) && (*at ^ 0x20) == *pattern) ? at + 1 : NULL;
    }
    return at;
}

/* Most stamps are RFC 3339's, and this reads them several times faster than their pattern does. */
static inline const char *read_rfc_3339(const char *at, struct datetime *datetime)
{
    uint8_t date[8];
    uint8_t clock[8];

    if (!datetime_read_pairs(at, "0000-00-", 0x00ffff00ffffffff, date) || !is_digit(at[8]) ||
        !is_digit(at[9]) || (at[10] != 'T' && at[10] != ' ') ||
        !datetime_read_clock_pairs(at + 11, clock))
        return NULL;
    datetime->year = date[0] * 100 + date[2];
    datetime->month = date[5];
    datetime->day = (at[8] - '0') * 10 + at[9] - '0';
    datetime->hour = clock[0];
    datetime->minute = clock[3];
    datetime->second = clock[6];

    const char *end = at[19] == '.' ? datetime_read_fraction(at + 20, datetime) : at + 19;

    if (!end || *end != 'Z' || is_alphanumeric(end[1]))
        return datetime_read_clock_tail(at + 19, datetime);
    datetime->zone = DESIGNATOR_UTC;
    return end + 1;
}

/* The pattern has put the first number in the day. */
static enum date_evidence resolve_day_and_month(struct datetime *datetime, bool month_first)
{
    int first = datetime->day;
    int second = datetime->month;
    bool as_day = calendar_is_date(datetime->year, second, first);
    bool as_month = calendar_is_date(datetime->year, first, second);

    if (month_first) {
        datetime->month = first;
        datetime->day = second;
    }
    if (as_day != as_month)
        return as_day ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
    return as_day && first != second ? DATE_AMBIGUOUS : DATE_NO_EVIDENCE;
}

static inline void set_time(const struct datetime *datetime, bool yearless, struct timestamp *stamp)
{
    stamp->impossible = !calendar_is_date(datetime->year, datetime->month, datetime->day) ||
                        datetime->day_of_year > 365 + calendar_is_leap(datetime->year) ||
                        datetime->hour > 23 || datetime->minute > 59 || datetime->second > 60;
    if (stamp->impossible)
        return;

    int64_t days =
        calendar_days(datetime->year, datetime->month, MAX(datetime->day, datetime->day_of_year));
    int hour = datetime->hour;

    if (datetime->meridiem && hour <= 12)
        hour = hour % 12 + (datetime->meridiem == MERIDIEM_PM ? 12 : 0);

    int64_t seconds = ((days * 24 + hour) * 60 + datetime->minute) * 60 + datetime->second;

    stamp->zone = datetime->zone;
    if (designator_is_offset(datetime->zone) && !yearless) {
        seconds -= designator_offset_s(datetime->zone);
        stamp->zone = DESIGNATOR_APPLIED;
    }

    /* Second 60 is the last nanosecond of second 59. */
    __int128 ns =
        (__int128)seconds * SECOND_NS + (datetime->second == 60 ? -1 : datetime->fraction_ns);

    stamp->ns = clamp_ns(ns);
    if (stamp->ns != ns)
        stamp->zone = DESIGNATOR_APPLIED;
}

bool timestamp_is_likely_epoch(int64_t ns)
{
    return ns >= calendar_days(1995, 1, 1) * DAY_NS && ns < calendar_days(2100, 1, 1) * DAY_NS;
}

static bool is_likely(const struct stamp_layout *layout, const struct datetime *datetime,
                      struct substr text)
{
    if (!datetime->is_epoch)
        return !(layout->traits & LAYOUT_PLAUSIBLE_YEAR) ||
               (datetime->year >= 1969 && datetime->year < 2200);
    if (layout->traits & LAYOUT_PLAUSIBLE_YEAR)
        return timestamp_is_likely_epoch(clamp_ns(datetime->epoch_ns));
    return !(layout->traits & LAYOUT_NINE_DIGITS) || skip_digits(text.begin) - text.begin >= 9;
}

static inline uint8_t spelling_of(const char *rfc_3339, designator zone)
{
    uint8_t spelling = rfc_3339[10] == 'T' ? SPELT_WITH_T : 0;

    if (zone != DESIGNATOR_NONE) /* Many writers of zones leave out a fraction that is zero. */
        return spelling | SPELT_WITH_ZONE;
    return spelling | (rfc_3339[19] == '.' || rfc_3339[19] == ',' ? SPELT_WITH_FRACTION : 0);
}

/* AM or PM may follow a zone that stands apart, unless it labels the message as in "PM: resume". */
static const char *skip_zone(const char *at, struct datetime *datetime)
{
    const char *end = designator_read(at, false, &datetime->zone);

    if (!end || !is_space(*at))
        return or_else(end, at);

    const char *word = skip_spaces(end);
    bool is_meridiem = (skip_word(word, "AM") || skip_word(word, "PM")) && word[2] != ':';

    return is_meridiem ? datetime_skip_am_pm(end, datetime) : end;
}

bool timestamp_read(const struct stamp_layout *layout, bool month_first, const char *at,
                    struct timestamp *stamp)
{
    struct datetime datetime = {
        .year = PLACEHOLDER_YEAR, .month = 1, .day = 1, .zone = DESIGNATOR_NONE};
    unsigned traits = layout->traits;

    if (traits & LAYOUT_RFC_3339 && !is_digit(*at))
        return false;

    const char *end = traits & LAYOUT_RFC_3339 ? read_rfc_3339(at, &datetime) : NULL;
    bool is_rfc_3339 = end;

    if (!end)
        end = match(layout->pattern, traits, at, &datetime);
    if (!end || !is_likely(layout, &datetime, (struct substr){at, end}))
        return false;

    *stamp = (struct timestamp){.text = {at, end}};
    if (datetime.is_epoch) {
        stamp->ns = clamp_ns(datetime.epoch_ns + datetime.fraction_ns);
        return true;
    }
    if (datetime.zone == DESIGNATOR_NONE && !(traits & LAYOUT_DATE_ONLY))
        stamp->text.end = skip_zone(end, &datetime);
    if (traits & LAYOUT_AMBIGUOUS_DATE)
        stamp->evidence = resolve_day_and_month(&datetime, month_first);
    if (is_rfc_3339)
        stamp->spelling = spelling_of(at, datetime.zone);
    set_time(&datetime, traits & LAYOUT_YEARLESS, stamp);
    return !stamp->impossible || !(traits & LAYOUT_VALID);
}

/* A pattern's blank matches a whole run of them, so the inside of a run need not be tried. */
static const char *next_start(const char *at)
{
    if (is_space(at[0]) && is_space(at[1]))
        return skip_spaces(at) - 1;
    return is_digit(*at) ? skip_digits(at) : at + 1;
}

bool timestamp_search(const struct stamp_layout *layout, const char *text, struct timestamp *stamp)
{
    bool found = false;

    for (const char *at = text; *at != '\n'; at = next_start(at)) {
        struct timestamp next;

        if ((*at == '-' && at > text && is_alphanumeric(at[-1]) && *layout->pattern != '-') ||
            !timestamp_read(layout, false, at, &next) ||
            (is_digit(next.text.end[-1]) && is_digit(*next.text.end)))
            continue;
        if (!found || !next.impossible)
            *stamp = next;
        found = true;
        if (!next.impossible)
            break;
    }
    return found;
}
