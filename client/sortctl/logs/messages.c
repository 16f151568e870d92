/* Each message names the line, what is wrong with it, and the option that settles it. */
#include "client/sortctl/logs/messages.h"

#include <stdlib.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/io/row.h"
#include "client/sortctl/logs/calendar.h"
#include "client/sortctl/logs/datetime.h"
#include "client/sortctl/logs/detect_json.h"
#include "client/sortctl/logs/key_values.h"
#include "client/sortctl/logs/mixed_layouts.h"
#include "client/sortctl/logs/votes.h"

/* About 1990 and 2050, as spreadsheets number days. */
#define MIN_DAY_NUMBER 33000
#define MAX_DAY_NUMBER 55000

/* A file of so many lines is unlikely to be one record, and one with so many jumps to be a log. */
#define MANY_LINES 7
#define MANY_LONG_STEPS 8
#define MANY_WAITING_LINES 50

static struct quoted quote_line(const char *line)
{
    return quote(trim_blanks(line_at(line)));
}

static bool is_first_time(struct log_file *log, unsigned warning)
{
    bool warned = log->warned[warning];

    log->warned[warning] = true;
    return !warned;
}

/* Parses lines from at on, up to the first with a stamp, and returns that line's start. */
static const char *find_stamp(const struct log_file *log, const char *at, struct log_line *line)
{
    const struct log_format *format = &log->progress.format;

    for (struct substr text = {at, file_lines(log->batch.file).end};; text.begin = line->next) {
        parse_log_line(format, text, line);
        if (!line->stamped)
            mixed_layouts_read(&(struct recent_formats){0}, format, text, line);
        if (line->stamped || line->next >= text.end)
            return text.begin;
    }
}

struct stamp_citation messages_cite_stamp(const struct log_file *log, const char *line)
{
    struct log_line found;

    line = find_stamp(log, line, &found);
    return (struct stamp_citation){file_line_number(log->batch.file, line),
                                   found.stamped ? quote(found.stamp.text) : quote_line(line)};
}

void messages_refuse_or_skip(struct log_file *log, size_t line, const char *reason)
{
    const char *name = log->location.name;

    if (!log->location.in_bundle && line)
        die(EXIT_REFUSED, "%s:%zu: %s", name, line, reason);
    if (!log->location.in_bundle)
        die(EXIT_REFUSED, "%s: %s", name, reason);
    if (is_first_time(log, WARNING_SKIPPED))
        warning("%s: skipped: %s", name, reason);
}

__attribute__((noreturn)) static void die_too_deep(const struct text_file *file, const char *line)
{
    die_at(file, line, "JSON is nested deeper than the limit of %d levels", MAX_JSON_DEPTH);
}

/* The caller frees the result. */
static char *explain_no_stamp(const struct log_file *log, const char *line, const char *end)
{
    const struct log_hints *hints = &log->settings.hints;

    if (hints->field)
        return allocate_string("no line has a timestamp in field '%s', starting with %s; %s",
                               hints->field, quote_line(line).text,
                               hints->layout ? "check --field and --format"
                                             : "check --field, or add --format");
    if (hints->layout)
        return allocate_string("no line has a timestamp that fits --format '%s', starting with %s",
                               hints->layout->name, quote_line(line).text);
    if (log->location.in_bundle)
        return allocate_string("no line has a timestamp that is known");
    return allocate_string(
        "no line has a timestamp that is known, starting with %s; if there are any, describe them "
        "with --format, or point to them with --field NAME|N, --field DATE+CLOCK or --field any%s",
        quote_line(line).text,
        *line == '{' || is_json_array((struct substr){line, end})
            ? "; jq -c can put each record of a JSON document on a line"
            : "");
}

/* It frees the old reason. */
static char *add_limit(char *reason, int limit, const char *unit)
{
    char *longer = allocate_string("%s (the search has a limit of %d %s)", reason, limit, unit);

    free(reason);
    return longer;
}

static void refuse_no_stamp(struct log_file *log, const struct text_file *file)
{
    struct substr body = file_body(file);
    const char *line = json_skip_space(body);

    if (line == body.end) {
        messages_refuse_or_skip(log, 0, "no line has a timestamp; leave the file out");
        return;
    }

    char *reason = explain_no_stamp(log, line, body.end);

    if (!log->settings.hints.layout && file->line_count >= MAX_DETECT_LINES)
        reason = add_limit(reason, MAX_DETECT_LINES, "lines");
    if (!log->settings.hints.layout && !log->settings.hints.field && *line != '{' &&
        substr_size(line_at(line)) > MAX_STAMP_OFFSET)
        reason = add_limit(reason, MAX_STAMP_OFFSET, "bytes of a line");
    messages_refuse_or_skip(log, file_line_number(file, line), reason);
    free(reason);
}

static void check_format(struct log_file *log, const struct text_file *file,
                         const struct log_detection *detection)
{
    if (detection->format.layout->traits & LAYOUT_DATELESS && !log->settings.hints.has_date)
        die_at(file, detection->fault,
               "the timestamps have only a time of day; give the first record's day with --date "
               "YYYY-MM-DD, or, if the lines have dates, use --format or --field DATE+CLOCK%s",
               log->location.in_bundle ? ", or leave the file out with --exclude" : "");
    if (detection->mostly_dateless && is_first_time(log, WARNING_DETECTION))
        warning("%s: warning: most lines have only a time of day, and stay with the record before; "
                "to make them records, give their first day with --date",
                file->name);
    if (detection->in_messages && is_first_time(log, WARNING_DETECTION))
        warning("%s: warning: the timestamps that were found read like parts of messages; if they "
                "are not the records' own, point to those with --field or --format",
                file->name);
}

bool messages_check_detection(struct log_file *log, const struct text_file *file,
                              const struct log_detection *detection)
{
    const char *path = detection->format.key;
    char *reason;

    switch (detection->status) {
    case DETECTED:
        check_format(log, file, detection);
        return true;
    case DETECTED_DEEP_JSON:
        die_too_deep(file, detection->fault);
    case DETECTED_JSON_ARRAY:
        die_at(file, detection->fault,
               "this JSON has its records in an array; put each on a line with jq -c '%s'%s", path,
               log->location.in_bundle ? ", or leave the file out with --exclude" : "");
    case DETECTED_NESTED_JSON:
        reason =
            allocate_string("this JSON has a timestamp only in a nested object; if that is the "
                            "record's, give --field '%s', or unwrap it with jq",
                            path + 1);
        messages_refuse_or_skip(log, file_line_number(file, detection->fault), reason);
        free(reason);
        return false;
    case DETECTED_HEADER_ONLY:
        if (log->location.in_bundle && !detection->names_columns)
            messages_refuse_or_skip(log, 0, "no line has a timestamp that is known");
        return false;
    default:
        refuse_no_stamp(log, file);
        return false;
    }
}

void messages_note_waiting(struct log_file *log, const struct text_file *file)
{
    if (file->line_count >= MANY_WAITING_LINES && !log->location.in_bundle &&
        is_first_time(log, WARNING_WAITING))
        warning(
            "%s: warning: no line has had a timestamp that is known, so nothing is written yet; "
            "describe them with --format, or point to them with --field",
            file->name);
}

void messages_check_date_order(const struct log_file *log)
{
    const struct stamp_citation *day_first = &log->evidence[DATE_DAY_FIRST];
    const struct stamp_citation *month_first = &log->evidence[DATE_MONTH_FIRST];
    const struct stamp_citation *ambiguous = &log->evidence[DATE_AMBIGUOUS];

    if (day_first->line && month_first->line)
        die(EXIT_REFUSED,
            "%s:%zu: %s has the day first, but line %zu: %s has the month first; choose with "
            "--format",
            log->location.name, day_first->line, day_first->stamp.text, month_first->line,
            month_first->stamp.text);
    if (!day_first->line && !month_first->line && ambiguous->line)
        die(EXIT_REFUSED,
            "%s:%zu: %s could have the day or the month first, and no line settles it; choose with "
            "--format, such as '%%d/%%m/%%Y %%H:%%M:%%S' or '%%m/%%d/%%Y %%H:%%M:%%S'",
            log->location.name, ambiguous->line, ambiguous->stamp.text);
}

void messages_check_years(struct log_file *log, const struct year_inference *inference)
{
    if (inference->steps_back && inference->long_steps >= MANY_LONG_STEPS &&
        is_first_time(log, WARNING_YEARS))
        warning("%s: warning: the timestamps have no year and jump by months, so their years are a "
                "guess; split the file, and give each part its --year",
                log->location.name);
}

static void warn_of_stamp(const struct log_file *log, const char *at, const char *message)
{
    struct stamp_citation cited = messages_cite_stamp(log, at);

    warning("%s:%zu: %s %s", log->location.name, cited.line, cited.stamp.text, message);
}

static void warn_of_line(struct log_file *log, enum log_line_kind kind, const char *message)
{
    const char *line = log->batch.first_line[kind];

    if (line && is_first_time(log, kind))
        warning_at(log->batch.file, line, "warning: %s %s", quote_line(line).text, message);
}

/* As in FortiGate's tz="+0200". It may as well be a user's zone, so it is not applied. */
static bool is_zone_field(struct substr name, struct substr value)
{
    static const char *const names[] = {"tz",        "timezone",  "time_zone",
                                        "time zone", "tz_offset", "utc_offset"};
    static const char *const vague_names[] = {"offset", "zone"};

    if (is_listed(name, vague_names, ARRAY_LENGTH(vague_names)))
        return substr_size(value) >= strlen("+0200") && is_one_of(*value.begin, "+-") &&
               designator_read(value.begin, true, &(designator){0}) == value.end;
    return is_listed(name, names, ARRAY_LENGTH(names));
}

static struct substr find_zone_cell(const struct log_progress *progress, struct substr line)
{
    char *header = allocate_string("%s\n%*s", progress->header, TEXT_SLACK_BYTES, "");
    char delimiter = progress->format.delimiter;
    struct table_row names = row_start((struct substr){header, next_line(header)}, delimiter);
    struct table_row row = row_start((struct substr){line.begin, line.end + 1}, delimiter);
    struct substr found = {line.begin, line.begin};

    for (struct substr name, cell; row_next(&names, &name) && row_next(&row, &cell);) {
        if (is_zone_field(name, cell))
            found = cell;
    }
    free(header);
    return found;
}

static struct substr find_zone_field(const struct log_format *format, struct substr line)
{
    const char *start =
        format->container == IN_JSON ? memchr(line.begin, '{', substr_size(line)) : line.begin;
    struct substr none = {line.begin, line.begin};

    if (!start || (format->container != IN_JSON && format->container != IN_LOGFMT))
        return none;
    for (struct key_values pairs =
             key_values_start((struct substr){start, line.end}, format->container == IN_JSON);
         key_values_next(&pairs);) {
        if (is_zone_field(pairs.key, pairs.value))
            return pairs.value;
    }
    return none;
}

static void check_first_zone(const struct log_file *log, const char *at, struct substr stamp)
{
    const char *zone = zone_name(log->progress.zone);
    struct substr name = find_unapplied_zone(stamp);

    if (!substr_size(name))
        name = log->progress.header && log->progress.format.container == IN_CSV
                   ? find_zone_cell(&log->progress, line_at(at))
                   : find_zone_field(&log->progress.format, line_at(at));

    /* Only a name such as Europe/Berlin can be compared with that of --tz. */
    bool is_settled = log->settings.has_zone && !memchr(name.begin, '/', substr_size(name));

    if (substr_size(name) && !is_settled && !equals_any_case(name, zone))
        warning_at(log->batch.file, at,
                   "warning: %s follows the timestamp, which is read in the zone %s; if that is "
                   "wrong, name its zone with --tz",
                   quote(name).text, zone);
}

/* As in "[10:00:00] PM", and in a table that gives AM or PM a column of its own. */
static bool has_am_pm_apart(const char *stamp_end)
{
    const char *word = stamp_end + strspn(stamp_end, " \t,;|\"])");

    return word > skip_spaces(stamp_end) && (skip_word(word, "AM") || skip_word(word, "PM")) &&
           word[2] != ':' && datetime_read_am_pm(word, &(struct datetime){0});
}

/* As in "1715680800,500 text". In a row of a table, that would be two cells. */
static bool may_be_decimal_comma(const char *at)
{
    return at[0] == ',' && is_digit(at[1]) && is_space(*skip_digits(at + 1));
}

static void check_first_epoch(const struct log_file *log, const char *at,
                              const struct timestamp *stamp)
{
    int64_t ns = stamp->ns;
    enum stamp_container container = log->progress.format.container;

    /* A spreadsheet that exports a date unformatted writes its days since 1900. */
    if (container == IN_CSV && ns / SECOND_NS >= MIN_DAY_NUMBER && ns / SECOND_NS <= MAX_DAY_NUMBER)
        warn_of_stamp(log, at,
                      "is read as seconds since 1970 (warning: if it is a spreadsheet's number for "
                      "a day, export the column as dates)");
    else if (!timestamp_is_likely_epoch(ns) && !log->settings.hints.field)
        warn_of_stamp(log, at,
                      "is read as a count since 1970, which gives an unlikely year (warning: if "
                      "it is no such count, use --format or --field)");
    else if (container == IN_TEXT && may_be_decimal_comma(stamp->text.end))
        warn_of_stamp(log, at,
                      "is read without the digits after its comma (warning: if those are its "
                      "fraction, give --format %s,%f)");
}

/* As in 1000, 100001, 10h00 and 10.00, which no layout takes for a clock. */
static bool may_be_clock(const char *at)
{
    const char *end = skip_digits(at);

    return end - at == 4 || end - at == 6 ||
           (end - at == 2 && is_one_of(*end, "hH._") && skip_digits(end + 1) == end + 3);
}

/* A count of microseconds has 16 digits, and one of nanoseconds 19. From 2032, many spell a date.
 */
static bool may_be_epoch(struct substr stamp)
{
    size_t digits = skip_digits(stamp.begin) - stamp.begin;

    return digits == 16 || digits == 19;
}

/* Warns of what may be misread in the whole file, judging by its first record. */
static void check_first_record(const struct log_file *log)
{
    unsigned traits = log_file_traits(log);
    struct log_line line;
    const char *at = find_stamp(log, log->batch.first_line[LINE_STAMPED], &line);

    if (traits & LAYOUT_SHORT_YEAR)
        warning("%s: warning: the last two digits of a date are taken for its year; if they are "
                "not, use --format",
                log->location.name);
    if (!line.stamped)
        return;
    if (line.stamp.zone == DESIGNATOR_NONE && !(traits & LAYOUT_EPOCH))
        check_first_zone(log, at, line.stamp.text);
    if (!(traits & LAYOUT_EPOCH) && has_am_pm_apart(line.stamp.text.end))
        warn_of_stamp(log, at,
                      "is read without the AM or PM after it (warning: if that belongs to it, "
                      "describe both with --format)");
    if (traits & LAYOUT_EPOCH)
        check_first_epoch(log, at, &line.stamp);
    else if (traits & LAYOUT_BARE_NUMBER && may_be_epoch(line.stamp.text))
        warn_of_stamp(log, at,
                      "is read as a date and a time (warning: if it is a count since 1970, give "
                      "--format %s)");
    if (traits & LAYOUT_DATE_ONLY && log->progress.format.container == IN_TEXT &&
        may_be_clock(skip_spaces(line.stamp.text.end)))
        warn_of_stamp(log, at,
                      "is read as a date alone (warning: if a time of day follows it, describe "
                      "both with --format)");
}

static void check_whole_file(struct log_file *log)
{
    const struct log_progress *progress = &log->progress;
    const struct text_file *file = log->batch.file;
    size_t lines = file->lines_before + file->line_count - progress->header_lines;

    if (!progress->record_count)
        refuse_no_stamp(log, file);
    else if (progress->record_count == 1 && lines >= MANY_LINES && !progress->format.pretty &&
             !log->warned[WARNING_DETECTION] && is_first_time(log, WARNING_ONE_RECORD))
        warning("%s: warning: all its %zu lines are one record; if more of them have timestamps, "
                "describe those with --format, or point to them with --field",
                file->name, lines);
}

void messages_check_batch(struct log_file *log)
{
    const struct log_file_batch *batch = &log->batch;

    if (batch->first_line[LINE_TOO_DEEP])
        die_too_deep(batch->file, batch->first_line[LINE_TOO_DEEP]);
    if (batch->record_count && is_first_time(log, WARNING_FIRST_RECORD))
        check_first_record(log);
    if (batch->first_line[LINE_IMPOSSIBLE] && is_first_time(log, LINE_IMPOSSIBLE))
        warn_of_stamp(
            log, batch->first_line[LINE_IMPOSSIBLE],
            "is an impossible date or time (warning: such lines stay with the record before)");
    if (!batch->file->partial)
        check_whole_file(log);

    warn_of_line(
        log, LINE_OTHER_LAYOUT,
        mixed_layouts_are_allowed(&log->progress.format)
            ? "has a timestamp of another layout, as if the file were to change layout, "
              "but no day near the records around it; such lines stay with the record "
              "before, unless the file is split or given --field any"
            : "has a timestamp of another layout, so the file seems to change layout; such "
              "lines stay with the record before, unless the file is split");
    warn_of_line(log, LINE_DISPLACED,
                 log->progress.format.container == IN_TEXT
                     ? "has a timestamp after another prefix than the file's records; such lines "
                       "stay with the record before, unless given --field any"
                     : "has a timestamp under another key than the file's records; such lines "
                       "stay with the record before, unless given --field any");
    warn_of_line(log, LINE_STRAY_QUOTE,
                 "has a quote that is not closed; such a row is taken to end with its line");
    warn_of_line(log, LINE_JOINED,
                 "has several JSON objects, which all get the time of the first; put each on a "
                 "line with jq -c .");
}

void messages_refuse_zone(const struct log_file *log, size_t index)
{
    struct stamp_citation cited = messages_cite_stamp(log, entry_lines(&log->batch, index).begin);

    die(EXIT_REFUSED,
        "%s:%zu: %s is in %s, which is no time of the zone %s; name its zone with --tz",
        log->location.name, cited.line, cited.stamp.text,
        designator_abbreviation(entry_details(&log->batch)[index].zone),
        zone_name(log->progress.zone));
}
