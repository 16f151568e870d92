#include "client/sortctl/logs/stamp.h"

#include <arpa/inet.h>

#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/civil.h"
#include "client/sortctl/logs/parts.h"

/* As in POSIX, 69 is 1969 and 68 is 2068. */
#define FIRST_SHORT_YEAR 69

static const char *or_else(const char *end, const char *at)
{
    return end ? end : at;
}

static const char *read_short_year(const char *at, struct parts *parts)
{
    at = parts_read_number(at, 2, 2, &parts->year);
    parts->year += parts->year < FIRST_SHORT_YEAR ? 2000 : 1900;
    return at;
}

static const char *read_milliseconds(const char *at, struct parts *parts)
{
    int count;

    at = parts_read_number(at, 1, 3, &count);
    parts->fraction_ns = count * (SECOND_NS / 1000);
    return at;
}

static const char *read_day_of_year(const char *at, struct parts *parts)
{
    at = parts_read_number(at, 1, 3, &parts->day_of_year);
    return parts->day_of_year ? at : NULL;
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

/* The directives that only the table of layouts uses. layouts.h describes them. */
static const char *match_own(char directive, const char *at, struct parts *parts)
{
    const char *end;

    switch (directive) {
    case '/':
        return is_one_of(*at, "-/.") ? at + 1 : NULL;
    case '-':
        end = skip_spaces(at + is_one_of(*at, "-/.,"));
        return end > at ? end : NULL;
    case '_':
        return parts_read_joint(at);
    case '~':
        return parts_read_clock(at, parts);
    case '.':
        return parts_read_clock_tail(at, parts);
    case '?':
        end = parts_read_weekday(at);
        return end ? skip_spaces(end + (*end == ',')) : at;
    case '^':
        return or_else(designator_read(at, false, &parts->zone), at);
    case '#':
        return is_ipv6_address(at) ? NULL : at;
    case '$':
        end = parts_read_joint(at);
        return end && parts_read_clock(end, &(struct parts){0}) ? NULL : at;
    case '!':
        return is_one_of(*at, "IWEF") ? at + 1 : NULL;
    default:
        return *at == directive ? at + 1 : NULL;
    }
}

/* rest is the pattern from the directive's letter on. */
static const char *match_directive(const char *rest, unsigned traits, const char *at,
                                   struct parts *parts)
{
    int least = traits & LAYOUT_PADDED ? 2 : 1;

    switch (*rest) {
    case 'Y':
        return parts_read_number(at, 4, 4, &parts->year);
    case 'y':
        return read_short_year(at, parts);
    case 'm':
        return parts_read_number(at, least, 2, &parts->month);
    case 'b':
        return parts_read_month(at, parts);
    case 'd':
        return parts_read_number(at + (*at == ' ' && traits & LAYOUT_GIVEN), least, 2, &parts->day);
    case 'j':
        return read_day_of_year(at, parts);
    case 'a':
        return parts_read_weekday(at);
    case 'H':
        return parts_read_number(at, least, 2, &parts->hour);
    case 'M':
        return parts_read_number(at, least, 2, &parts->minute);
    case 'S':
        return parts_read_number(at, least, 2, &parts->second);
    case 'f':
        return parts_read_fraction(at, parts);
    case 'L':
        return read_milliseconds(at, parts);
    case 'p':
        return parts_read_half_day(at, parts);
    case 's':
        return parts_read_epoch(at, rest[1] == '.', parts);
    case 'z':
        return designator_read(at, true, &parts->zone);
    default:
        return match_own(*rest, at, parts);
    }
}

static const char *match(const char *pattern, unsigned traits, const char *at, struct parts *parts)
{
    for (; at && *pattern; pattern++) {
        if (*pattern == '%')
            at = match_directive(++pattern, traits, at, parts);
        else if (*pattern == ' ')
            at = is_space(*at) ? skip_spaces(at) : NULL;
        else
            at = *at == *pattern || (is_letter(*at) && (*at ^ 0x20) == *pattern) ? at + 1 : NULL;
    }
    return at;
}

/*
 * Compares eight bytes with a form in which '0' stands for any digit. Byte i of the result is then
 * the number whose two digits start at i.
 */
static inline bool read_pairs(const char *at, const char form[8], uint64_t digit_mask,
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

/* Most stamps are RFC 3339's, and this reads them several times faster than their pattern does. */
static inline const char *read_rfc_3339(const char *at, struct parts *parts)
{
    uint8_t date[8];
    uint8_t clock[8];

    if (!read_pairs(at, "0000-00-", 0x00ffff00ffffffff, date) || !is_digit(at[8]) ||
        !is_digit(at[9]) || (at[10] != 'T' && at[10] != ' ') ||
        !read_pairs(at + 11, "00:00:00", 0xffff00ffff00ffff, clock))
        return NULL;
    parts->year = date[0] * 100 + date[2];
    parts->month = date[5];
    parts->day = (at[8] - '0') * 10 + at[9] - '0';
    parts->hour = clock[0];
    parts->minute = clock[3];
    parts->second = clock[6];

    const char *end = at[19] == '.' ? parts_read_fraction(at + 20, parts) : at + 19;

    if (!end || *end != 'Z' || is_alphanumeric(end[1]))
        return parts_read_clock_tail(at + 19, parts);
    parts->zone = DESIGNATOR_UTC;
    return end + 1;
}

/* The pattern has put the first number in the day. */
static enum proof order_date(struct parts *parts, bool month_first)
{
    int first = parts->day;
    int second = parts->month;
    bool as_day = civil_is_date(parts->year, second, first);
    bool as_month = civil_is_date(parts->year, first, second);

    if (month_first) {
        parts->month = first;
        parts->day = second;
    }
    if (as_day != as_month)
        return as_day ? PROOF_DAY_FIRST : PROOF_MONTH_FIRST;
    return as_day && first != second ? PROOF_NEEDED : PROOF_NONE;
}

static inline void join_parts(const struct parts *parts, bool yearless, struct stamp *stamp)
{
    stamp->impossible = !civil_is_date(parts->year, parts->month, parts->day) ||
                        parts->day_of_year > 365 + civil_is_leap(parts->year) || parts->hour > 23 ||
                        parts->minute > 59 || parts->second > 60;
    if (stamp->impossible)
        return;

    int64_t days = civil_days(parts->year, parts->month, MAX(parts->day, parts->day_of_year));
    int64_t seconds = ((days * 24 + parts->hour) * 60 + parts->minute) * 60 + parts->second;

    stamp->zone = parts->zone;
    if (designator_is_offset(parts->zone) && !yearless) {
        seconds -= designator_offset_s(parts->zone);
        stamp->zone = DESIGNATOR_SPENT;
    }

    /* Second 60 is the last nanosecond of second 59. */
    __int128 ns = (__int128)seconds * SECOND_NS + (parts->second == 60 ? -1 : parts->fraction_ns);

    stamp->ns = clamp_ns(ns);
    if (stamp->ns != ns)
        stamp->zone = DESIGNATOR_SPENT;
}

static bool is_likely(const struct layout *layout, const struct parts *parts, struct span text)
{
    if (!parts->is_epoch)
        return !(layout->traits & LAYOUT_MODERN) || (parts->year >= 1969 && parts->year < 2200);
    if (layout->traits & LAYOUT_MODERN)
        return parts->epoch_ns >= (__int128)civil_days(1995, 1, 1) * DAY_NS &&
               parts->epoch_ns < (__int128)civil_days(2100, 1, 1) * DAY_NS;
    return !(layout->traits & LAYOUT_LONG) || skip_digits(text.begin) - text.begin >= 9;
}

bool stamp_read(const struct layout *layout, bool month_first, const char *at, struct stamp *stamp)
{
    struct parts parts = {.year = STAND_IN_YEAR, .month = 1, .day = 1, .zone = DESIGNATOR_NONE};
    unsigned traits = layout->traits;

    if (traits & LAYOUT_RFC_3339 && !is_digit(*at))
        return false;

    const char *end = traits & LAYOUT_RFC_3339 ? read_rfc_3339(at, &parts) : NULL;

    if (!end)
        end = match(layout->pattern, traits, at, &parts);
    if (!end || !is_likely(layout, &parts, (struct span){at, end}))
        return false;

    *stamp = (struct stamp){.text = {at, end}};
    if (parts.is_epoch) {
        stamp->ns = clamp_ns(parts.epoch_ns + parts.fraction_ns);
        return true;
    }
    if (parts.zone == DESIGNATOR_NONE && !(traits & LAYOUT_DATE_ONLY))
        stamp->text.end = or_else(designator_read(end, false, &parts.zone), end);
    if (traits & LAYOUT_EITHER_ORDER)
        stamp->proof = order_date(&parts, month_first);
    join_parts(&parts, traits & LAYOUT_YEARLESS, stamp);
    return true;
}

bool stamp_search(const struct layout *layout, const char *text, struct stamp *stamp)
{
    bool found = false;

    for (const char *at = text; *at != '\n'; at = is_digit(*at) ? skip_digits(at) : at + 1) {
        struct stamp next;

        if ((*at == '-' && at > text && is_alphanumeric(at[-1]) && *layout->pattern != '-') ||
            !stamp_read(layout, false, at, &next) ||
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
