/* The number is read as a decimal, so that 0.1s is exact. */
#include "client/sortctl/logs/duration.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/calendar.h"

static const struct {
    const char *name;
    int64_t ns;
} units[] = {
    {"ms", SECOND_NS / 1000}, {"s", SECOND_NS}, {"m", 60 * SECOND_NS},
    {"h", 3600 * SECOND_NS},  {"d", DAY_NS},
};

bool duration_parse(const char *text, int64_t *ns)
{
    const char *digits = text + is_one_of(*text, "+-");
    const char *point = skip_digits(digits);
    const char *end = *point == '.' ? skip_digits(point + 1) : point;
    __int128 whole_ns = 0;
    int64_t fraction_ns = 0;
    int64_t unit_ns = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
        unit_ns = strcmp(end, units[i].name) == 0 ? units[i].ns : unit_ns;
    if (!unit_ns || end - digits == (*point == '.'))
        return false;
    for (const char *at = digits; at < point && whole_ns <= INT64_MAX; at++)
        whole_ns = whole_ns * 10 + (__int128)(*at - '0') * unit_ns;
    for (const char *at = end - 1; at > point; at--)
        fraction_ns = (fraction_ns + (*at - '0') * unit_ns) / 10;
    whole_ns += fraction_ns;
    *ns = clamp_ns(*text == '-' ? -whole_ns : whole_ns);
    return whole_ns <= INT64_MAX;
}
