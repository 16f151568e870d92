/* The layouts that are detected, and the translation of --format into a layout. */
#include "client/sortctl/logs/layouts.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"

#define DATE (LAYOUT_DATE_ONLY | LAYOUT_WEAK)
#define SHORT (LAYOUT_AMBIGUOUS_DATE | LAYOUT_SHORT_YEAR)
#define COMPACT (LAYOUT_PADDED | LAYOUT_PLAUSIBLE_YEAR)
#define PADDED_YEARLESS (LAYOUT_PADDED | LAYOUT_YEARLESS)

const struct stamp_layout layouts[] = {
    {"Db2", "%Y-%m-%d-%H.%M.%S.%f%=", LAYOUT_PADDED},
    {"ISO 8601", "%Y%/%m%/%d%_%~", LAYOUT_RFC_3339},
    {"Common Log Format", "%d/%b/%Y:%~", LAYOUT_ANY_WORD},
    {"day, month name, year", "%?%d%-%b%-%Y%_%~", 0},
    {"day, month name and year, joined", "%d%b%Y%_%~", LAYOUT_PLAUSIBLE_YEAR},
    {"day, month name, short year", "%?%d%/%b%/%y%_%~", 0},
    {"month name, day, year", "%?%b%-%d%-%Y%_%~", 0},
    {"month name, ordinal day, year", "%?%b %d%o%-%Y%_%~", 0},
    {"ordinal day, month name, year", "%?%d%o %b%-%Y%_%~", 0},
    {"year, month name, day", "%Y%-%b%-%d%_%~", LAYOUT_PLAUSIBLE_YEAR},
    {"year, month name, day, weekday", "%Y %b %d %a %~", LAYOUT_PLAUSIBLE_YEAR},
    {"ctime", "%?%b %d %~%^ %#%Y", LAYOUT_PLAUSIBLE_YEAR},
    {"syslog", "%?%b %d %~", LAYOUT_YEARLESS},
    {"month name, day", "%b%/%d %:", LAYOUT_YEARLESS},
    {"day, month name", "%?%d%-%b %~", LAYOUT_YEARLESS},
    {"day and month, year", "%?%d%/%m%/%Y%_%~", LAYOUT_AMBIGUOUS_DATE},
    {"day and month, year, with blanks", "%d. %m. %Y%_%~", LAYOUT_AMBIGUOUS_DATE},
    {"ISO 8601 date, weekday", "%Y%/%m%/%d %a%_%:", 0},
    {"ISO 8601 date, compact clock", "%Y-%m-%dT%H%M%S%.", COMPACT},
    {"date with colons", "%Y:%m:%d%_%:", COMPACT},
    {"date and clock with underscores", "%Y_%m_%d_%H_%M_%S%.", COMPACT},
    {"ISO 8601, short year", "%y-%m-%dT%:", LAYOUT_PADDED},
    {"day and month, short year", "%d%/%m%/%y%_%~", SHORT},
    {"ISO 8601 ordinal date", "%Y-%jT%:", COMPACT},
    {"Chinese or Japanese date", "%Y年%m月%d日%_%~", 0},
    {"Korean date", "%Y. %m. %d. %:", 0},
    {"klog", "%!%m%d %~", PADDED_YEARLESS},
    {"glog", "%!%Y%m%d %~", COMPACT},
    {"CockroachDB", "%!%y%m%d %:", LAYOUT_PADDED | LAYOUT_VALID},
    {"logcat", "%m-%d %~", PADDED_YEARLESS},
    {"Geth", "%m-%d|%:", PADDED_YEARLESS},
    {"Snort", "%m/%d-%:", PADDED_YEARLESS},
    {"day and month", "%d%/%m %:", PADDED_YEARLESS | LAYOUT_AMBIGUOUS_DATE},
    {"Chromium", "%m%d/%H%M%S%.", PADDED_YEARLESS},
    {"compact date", "%Y%m%d%_%~", COMPACT},
    {"ISO 8601 basic", "%Y%m%d%_%H%M%S%.", COMPACT},
    {"compact date and clock", "%Y%m%d%/%H%M%S%.", COMPACT},
    {"compact date, short year", "%y%m%d %:", LAYOUT_PADDED | LAYOUT_VALID},
    {"compact date and clock, short year", "%y%m%d %H%M%S%.", LAYOUT_PADDED | LAYOUT_VALID},
    {"CIM", "%Y%m%d%H%M%S.%f%=", COMPACT},
    {"fourteen digits", "%Y%m%d%H%M%S%+%.", COMPACT | LAYOUT_BARE_NUMBER},
    {"fourteen digits and a fraction", "%Y%m%d%H%M%S%f",
     COMPACT | LAYOUT_VALID | LAYOUT_BARE_NUMBER},
    {"twelve digits", "%Y%m%d%H%M", COMPACT | LAYOUT_VALID | LAYOUT_BARE_NUMBER},
    {".NET JSON date", "/Date(%s%^)/", 0},
    {"TAI64N", "%@", 0},
    {"epoch", "%s", LAYOUT_EPOCH | LAYOUT_PLAUSIBLE_YEAR | LAYOUT_BARE_NUMBER},
    {"clock, ISO 8601 date", "%~%^%_%Y%/%m%/%d%$", LAYOUT_PLAUSIBLE_YEAR},
    {"clock, day and month, year", "%~%^%_%d%/%m%/%Y%$",
     LAYOUT_PLAUSIBLE_YEAR | LAYOUT_AMBIGUOUS_DATE},
    {"time of day", "%:", LAYOUT_YEARLESS | LAYOUT_DATELESS},

    {"ISO 8601 date", "%Y%/%m%/%d", DATE | LAYOUT_PLAUSIBLE_YEAR},
    {"date: day, month name, year", "%?%d%-%b%-%Y", DATE},
    {"date: month name, day, year", "%?%b%-%d%-%Y", DATE},
    {"date: day and month, year", "%d%/%m%/%Y",
     DATE | LAYOUT_PLAUSIBLE_YEAR | LAYOUT_AMBIGUOUS_DATE},

    /* layout_for_rest_of_file() relies on these being last. */
    {"epoch", "%s", LAYOUT_EPOCH | LAYOUT_WEAK | LAYOUT_NINE_DIGITS},
    {"epoch", "%s", LAYOUT_EPOCH | LAYOUT_WEAK | LAYOUT_FIELD},
};

const size_t layout_count = ARRAY_LENGTH(layouts);

const struct stamp_layout *layout_of_slow_log(const char *line)
{
    static const struct stamp_layout slow_logs[] = {
        {"MySQL slow log", "# Time: %Y-%m-%d%_%~", LAYOUT_SLOW_LOG},
        {"MySQL slow log, short year", "# Time: %y%m%d %~", LAYOUT_SLOW_LOG | LAYOUT_PADDED},
    };
    const char *rest = skip_word(line, "# Time:");

    if (!rest || !is_digit(*skip_spaces(rest)))
        return NULL;
    return &slow_logs[*skip_digits(skip_spaces(rest)) != '-'];
}

const struct stamp_layout *layout_for_rest_of_file(const struct stamp_layout *layout, bool in_field)
{
    if (!(layout->traits & LAYOUT_EPOCH) || layout->traits & LAYOUT_FIELD)
        return layout;
    return &layouts[layout_count - (in_field ? 1 : 2)];
}

/* The directives of --format, as those of a pattern. */
static const struct {
    const char *letters;
    const char *pattern;
} directives[] = {
    {"Y", "%Y"},       {"y", "%y"},       {"m", "%m"},       {"bBh", "%b"},  {"de", "%d"},
    {"j", "%j"},       {"aA", "%a"},      {"HIkl", "%H"},    {"M", "%M"},    {"S", "%S"},
    {"fN", "%f"},      {"L", "%L"},       {"pP", "%p"},      {"s", "%s"},    {"zZ", "%z"},
    {"F", "%Y-%m-%d"}, {"D", "%m/%d/%y"}, {"T", "%H:%M:%S"}, {"R", "%H:%M"}, {"r", "%H:%M:%S %p"},
    {"nt", " "},       {"%", "%%"},
};

#define MAX_EXPANSION_BYTES sizeof "%H:%M:%S %p"

static const char *translate(char letter, const char *format)
{
    for (size_t i = 0; i < ARRAY_LENGTH(directives); i++) {
        if (is_one_of(letter, directives[i].letters))
            return directives[i].pattern;
    }
    die(EXIT_USAGE, "--format '%s': '%%%.1s' is not a directive; see 'sortctl logs --help'", format,
        &letter);
}

static bool has_directive(const char *pattern, const char *letters)
{
    for (; (pattern = strchr(pattern, '%')); pattern += 2) {
        if (is_one_of(pattern[1], letters))
            return true;
    }
    return false;
}

/* Seconds, a fraction, and AM or PM count, even if a pattern stops short of them. */
static const char *pattern_ending(const char *end)
{
    if (end[-2] == '%' && end[-1] == 'S')
        return "%.";
    return end[-2] == '%' && end[-1] == 'M' ? "%;" : "%&";
}

struct stamp_layout *layout_new(const char *format)
{
    struct stamp_layout *layout =
        allocate(sizeof *layout + (strlen(format) + 1) * MAX_EXPANSION_BYTES, 1);
    char *pattern = (char *)(layout + 1);
    char *end = pattern;

    for (const char *at = format; *at; at++) {
        if (*at == '%') {
            at += 1 + strspn(at + 1, "-_:0123456789EO"); /* Skips padding flags and widths. */
            end = stpcpy(end, translate(*at, format));
        } else if (*at != ' ' || end == pattern || end[-1] != ' ') {
            *end++ = *at;
        }
    }
    if (!has_directive(pattern, "YymbdjHMSs") || strchr(pattern, '\n'))
        die(EXIT_USAGE, "--format takes a pattern such as '%%d/%%m/%%Y %%H:%%M:%%S', not '%s'",
            format);
    if (has_directive(pattern, "H"))
        stpcpy(end, pattern_ending(end));

    *layout = (struct stamp_layout){format, pattern, LAYOUT_FROM_OPTION};
    if (!has_directive(pattern, "Yys"))
        layout->traits |= LAYOUT_YEARLESS;
    if (!has_directive(pattern, "Yysmbdj"))
        layout->traits |= LAYOUT_DATELESS;
    return layout;
}
