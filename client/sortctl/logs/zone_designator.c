/* Parses UTC offsets and zone abbreviations, and tells them from the start of a message. */
#include "client/sortctl/logs/zone_designator.h"

#include <stdlib.h>

#include "client/sortctl/base/ascii.h"

/* Those that the tz database has for times since 1970, sorted for bsearch(). */
static const char abbreviations[][5] = {
    "ACDT", "ACST", "ADDT", "ADT",  "AEDT", "AEST", "AHDT", "AHST", "AKDT", "AKST", "AST",
    "AWDT", "AWST", "BDT",  "BST",  "CAST", "CAT",  "CDT",  "CEST", "CET",  "CST",  "ChST",
    "EAT",  "EDT",  "EEST", "EET",  "EST",  "GDT",  "GST",  "HDT",  "HKST", "HKT",  "HST",
    "IDT",  "IST",  "JST",  "KDT",  "KST",  "MDT",  "MEST", "MET",  "MMT",  "MSD",  "MSK",
    "MST",  "NDDT", "NDT",  "NST",  "NZDT", "NZST", "PDT",  "PKST", "PKT",  "PST",  "SAST",
    "SST",  "WAST", "WAT",  "WEST", "WET",  "WIB",  "WIT",  "WITA", "YDT",  "YST",
};

/* Java, older systems and German locales write these. The tz database cannot check them. */
static const char *const unlisted_abbreviations[] = {
    "AFT", "ALMT", "ART",  "AZT",  "BRST", "BRT", "CLST", "CLT",  "COT",
    "ICT", "IRDT", "IRST", "MESZ", "MEZ",  "MYT", "NPT",  "OESZ", "OEZ",
    "PET", "PHT",  "SGT",  "TRT",  "UYT",  "UZT", "VET",
};

#define MINUS_SIGN "\xe2\x88\x92" /* U+2212 */

#define MAX_HOURS 23
#define MAX_REAL_HOURS 14

const char *designator_abbreviation(designator zone)
{
    return abbreviations[zone - DESIGNATOR_ABBREVIATION];
}

static int two_digits(const char *at)
{
    return (at[0] - '0') * 10 + at[1] - '0';
}

/* After a blank, "-12" may start a message. PostgreSQL's offsets start with 0 or precede a mark. */
static bool ends_bare_hours(const char *at)
{
    return is_one_of(*at, "\r\n,:]\"") || (at[0] == ' ' && (at[1] == '[' || at[-2] == '0'));
}

static const char *skip_sign(const char *at)
{
    if (at[0] == '-' && at[1] == '-' && skip_digits(at + 2) == at + 6)
        return at + 2; /* ModSecurity writes "--0500". */
    if (*at == '+' || *at == '-')
        return at + 1;
    return *at == *MINUS_SIGN ? skip_word(at, MINUS_SIGN) : NULL;
}

/* The text starts with a sign. */
static const char *read_offset(const char *at, bool may_be_message, designator *zone)
{
    const char *digits = skip_sign(at);
    const char *end = skip_digits(digits);
    size_t count = (size_t)(end - digits);
    int minutes = 0;
    bool has_colon = end[0] == ':' && skip_digits(end + 1) == end + 3;

    if (count != 2 && count != 4 && (count != 1 || (may_be_message && !has_colon)))
        return NULL;

    int hours = count == 1 ? *digits - '0' : two_digits(digits);

    if (count == 4) {
        minutes = two_digits(digits + 2);
    } else if (has_colon) {
        minutes = two_digits(end + 1);
        end += 3;
    } else if (may_be_message && !ends_bare_hours(end)) {
        return NULL;
    }
    if (hours > MAX_HOURS || minutes > 59)
        return NULL;
    if (may_be_message &&
        (is_letter(*end) || (count == 4 && (hours > MAX_REAL_HOURS || minutes % 15))))
        return NULL;
    *zone = (designator)(DESIGNATOR_UTC + (*at == '+' ? 1 : -1) * (hours * 60 + minutes));
    return end;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Whether a word goes on as a host's or a key's name does. */
static bool continues_name(const char *at)
{
    return is_digit(*at) || is_one_of(*at, "_=") || (is_one_of(*at, "-.") && is_letter(at[1]));
}

/* The offset in "GMT+2", "GMT -05:00" and "CEST +0200", or NULL. */
static const char *read_offset_after_name(const char *at, bool is_utc, designator *zone)
{
    const char *sign = skip_spaces(at);

    return skip_sign(sign) ? read_offset(sign, sign > at || !is_utc, zone) : NULL;
}

static const char *read_name(const char *at, designator *zone)
{
    char name[sizeof *abbreviations] = "";
    size_t length = 0;

    while (length < sizeof name && is_letter(at[length]))
        length++;

    const char *end = at + length;

    /* The test of the last letter spares most levels, such as INFO, the search. */
    if (length < 3 || length == sizeof name || !is_one_of(end[-1], "TtCcABDK") ||
        continues_name(end))
        return NULL;
    memcpy(name, at, length);

    bool is_utc = strcasecmp(name, "UTC") == 0 || strcasecmp(name, "GMT") == 0;
    const char(*found)[sizeof name] =
        is_utc
            ? NULL
            : bsearch(name, abbreviations, ARRAY_LENGTH(abbreviations), sizeof name, compare_names);

    if (!is_utc && !found)
        return NULL;

    const char *offset_end = read_offset_after_name(end, is_utc, zone);

    if (offset_end)
        return offset_end;
    if (!is_utc && *end == '-' && is_digit(end[1]))
        return NULL;
    *zone =
        is_utc ? DESIGNATOR_UTC : (designator)(DESIGNATOR_ABBREVIATION + (found - abbreviations));
    return end;
}

/* As in "(UTC+02:00)". Anything else in parentheses may be a thread's name or a count. */
static const char *read_enclosed(const char *at, designator *zone)
{
    designator found;
    const char *end = read_name(at, &found);

    if (!end || *end != ')' || !designator_is_offset(found))
        return NULL;
    *zone = found;
    return end + 1;
}

const char *designator_read(const char *at, bool expected, designator *zone)
{
    const char *begin = at;
    bool apart = is_space(*at);

    at = skip_spaces(at);
    if (*at == '(')
        return read_enclosed(at + 1, zone);
    if (skip_sign(at))
        return read_offset(at, apart && !expected, zone);
    if ((*at == 'Z' || (*at == 'z' && !apart)) && !is_alphanumeric(at[1]) &&
        (!apart || (*begin == ' ' && at == begin + 1))) {
        *zone = DESIGNATOR_UTC;
        return at + 1;
    }
    /* After a tab, a word such as CAT or PST is another column's. */
    if (*begin == '\t' && !expected && !skip_word(at, "UTC") && !skip_word(at, "GMT"))
        return NULL;
    return read_name(at, zone);
}

static bool is_signed_three_digits(const char *at)
{
    return is_one_of(*at, "+-") && skip_digits(at + 1) == at + 4;
}

const char *designator_read_minutes(const char *at, designator *zone)
{
    if (!is_signed_three_digits(at))
        return NULL;

    int minutes = two_digits(at + 1) * 10 + at[3] - '0';

    if (minutes > MAX_REAL_HOURS * 60 || minutes % 15)
        return NULL;
    *zone = (designator)(DESIGNATOR_UTC + (*at == '+' ? minutes : -minutes));
    return at + 4;
}

const char *skip_unlisted_abbreviation(const char *at)
{
    struct substr name = letters_at(at + (*at == ' '));

    return substr_size(name) && name.end[-1] <= 'Z' && !continues_name(name.end) &&
                   is_listed(name, unlisted_abbreviations, ARRAY_LENGTH(unlisted_abbreviations))
               ? name.end
               : at;
}

static struct substr find_zone_name(const char *at)
{
    static const char *const areas[] = {"Africa",   "America",   "Antarctica", "Arctic", "Asia",
                                        "Atlantic", "Australia", "Europe",     "Indian", "Pacific"};
    struct substr name = letters_at(at + (*at == ' '));

    if (*name.end != '/' || !is_listed(name, areas, ARRAY_LENGTH(areas)))
        return (struct substr){at, at};
    while (is_letter(*name.end) || is_one_of(*name.end, "/_-"))
        name.end++;
    return name;
}

/* As in "(+02:00)", "] [-0500]" and " +10 ", each of which could also be a change in a quantity. */
static struct substr find_loose_offset(const char *at)
{
    const char *sign = at + strspn(at, " ]([");
    bool is_enclosed = sign > at && is_one_of(sign[-1], "([");
    const char *end = *sign == '+' || (is_enclosed && *sign == '-')
                          ? read_offset(sign, is_enclosed, &(designator){0})
                          : NULL;

    if (!end || end - sign < 3 || !is_one_of(*end, is_enclosed ? ")]" : " "))
        return (struct substr){at, at};
    return (struct substr){sign, end};
}

struct substr find_unapplied_zone(struct substr stamp)
{
    for (const char *at = stamp.begin; at <= stamp.end; at++) {
        const char *end = *at == ' ' ? skip_unlisted_abbreviation(at) : at;

        if (end > at)
            return (struct substr){at + 1, end};
    }

    /* Elsewhere than in Db2 and WMI, "+300" may be three hours, or five either way. */
    if (is_signed_three_digits(stamp.end) && stamp.end[4] != '-')
        return (struct substr){stamp.end, stamp.end + 4};

    struct substr name = find_zone_name(stamp.end);

    return substr_size(name) ? name : find_loose_offset(stamp.end);
}
