/* Sets the comments aside, and tries the kinds of file in turn: the most distinct first. */
#include "client/sortctl/logs/detect.h"

#include <glib.h>
#include <stdlib.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/io/row.h"
#include "client/sortctl/logs/candidate.h"
#include "client/sortctl/logs/detect_csv.h"
#include "client/sortctl/logs/detect_json.h"
#include "client/sortctl/logs/key_values.h"
#include "client/sortctl/logs/line_parser.h"
#include "client/sortctl/logs/origin.h"

/* W3C logs are in UTC, unless they say otherwise, as those of Windows Firewall do. */
static void read_zone_comment(const char *line, struct log_detection *detection)
{
    const char *offset = skip_word(line, "#GMT-Offset:");
    const char *fields = skip_word(line, "#Fields:");
    designator zone;

    if (skip_word(line, "#Time Format: Local") ||
        (fields && skip_word(skip_spaces(fields), "date-local")))
        detection->is_local = true;
    if (offset && designator_read(offset, true, &zone) && designator_is_offset(zone)) {
        int minutes = designator_offset_s(zone) / 60;

        g_snprintf(detection->zone, sizeof detection->zone, "%c%02d:%02d", minutes < 0 ? '-' : '+',
                   abs(minutes) / 60, abs(minutes) % 60);
    } else if (fields && !detection->is_local && !*detection->zone) {
        g_strlcpy(detection->zone, "UTC", sizeof detection->zone);
    }
}

/* W3C and Zeek logs name their columns in a comment. */
static void read_comment(const char *line, struct log_hints *hints, struct log_detection *detection)
{
    const char *names = skip_word(line, "#fields");

    read_zone_comment(line, detection);
    if (!names)
        return;
    detection->names_columns = true;

    struct table_row row =
        row_start((struct substr){names + (*names == ':'), next_line(line)}, '\0');
    struct substr name;

    for (size_t column = 1; hints->field && row_next(&row, &name); column++) {
        if (!hints->column && is_stamp_field(name, hints))
            hints->column = column;
        if (hints->clock && is_clock_field(name, name, hints))
            hints->clock_column = column;
    }
}

/* The start of the first line that is not blank, or the end. */
static const char *skip_blank_lines(struct substr text)
{
    const char *at = json_skip_space(text);

    while (at > text.begin && at[-1] != '\n')
        at--;
    return at;
}

/* Returns the end of the leading comments. One that opens with a stamp is a record instead. */
static const char *read_comments(struct substr text, struct log_hints *hints,
                                 struct log_detection *detection)
{
    for (const char *line; (line = skip_blank_lines(text)) < text.end && *line == '#' &&
                           !candidate_in_comment(line, hints).weight;
         text.begin = next_line(line))
        read_comment(line, hints, detection);
    return text.begin;
}

/* A slow log's entry is several lines that look like comments, and then SQL. */
static const struct stamp_layout *find_slow_log(struct substr text)
{
    for (const char *line = text.begin;
         line < text.end && (size_t)(line - text.begin) < DETECT_SAMPLE_BYTES;) {
        const struct stamp_layout *layout = *line == '#' ? layout_of_slow_log(line) : NULL;
        struct timestamp stamp;

        if (layout && !timestamp_read(layout, false, line, &stamp))
            layout = NULL;
        line = next_line(line);
        if (layout && line < text.end && *line == '#' && !layout_of_slow_log(line) &&
            !skip_word(line, "#fields"))
            return layout;
    }
    return NULL;
}

/* If this is right, the file need not be parsed a second time. */
static bool sample_is_month_first(struct substr text, const struct log_format *format)
{
    struct log_line line = {.next = text.begin};

    while (line.next < text.end && (size_t)(line.next - text.begin) < DETECT_SAMPLE_BYTES) {
        parse_log_line(format, (struct substr){line.next, text.end}, &line);
        if (line.stamped && line.stamp.evidence != DATE_NO_EVIDENCE &&
            line.stamp.evidence != DATE_AMBIGUOUS)
            return line.stamp.evidence == DATE_MONTH_FIRST;
    }
    return false;
}

/* The first line in the sample that has only an opening brace, perhaps indented; or NULL. */
static const char *find_pretty_object(struct substr text)
{
    for (const char *line = text.begin;
         line < text.end && (size_t)(line - text.begin) < DETECT_SAMPLE_BYTES;
         line = next_line(line)) {
        const char *brace = skip_spaces(line);

        if (*brace == '{' && is_one_of(*skip_spaces(brace + 1), "\r\n"))
            return line;
    }
    return NULL;
}

/* Pretty-printed objects may be indented, or follow a banner. Their inner lines are no records. */
static void detect_later_objects(struct substr text, const struct log_hints *hints,
                                 struct log_detection *detection)
{
    bool has_records = detection->status == DETECTED && !detection->format.indented;
    const char *line = has_records ? NULL : find_pretty_object(text);
    struct log_detection objects = *detection;

    if (!line)
        return;
    objects.status = DETECTED;
    objects.format = (struct log_format){.pretty = true, .indented = is_space(*line)};
    detect_by_vote((struct substr){line, text.end}, hints, &objects);
    if (objects.status == DETECTED && objects.format.container == IN_JSON)
        *detection = objects;
}

/* The text starts with a brace. */
static void detect_objects(struct substr text, const struct log_hints *hints,
                           struct log_detection *detection)
{
    struct substr all = {text.begin, text.end - 1};
    bool pretty = detection->format.pretty = json_goes_on(line_at(text.begin));

    /* The records in a wrapper may each have a line, and would outvote it. */
    if (pretty && !candidate_in_object(all, hints).weight &&
        detect_nested_json(text, hints, detection) && detection->status == DETECTED_JSON_ARRAY)
        return;
    detection->status = DETECTED;
    if (hints->layout && !hints->field && !pretty)
        detection->format = (struct log_format){IN_ANYWHERE, .layout = hints->layout};
    else
        detect_by_vote(text, hints, detection);
    if (detection->status == DETECTED_NOTHING)
        detect_nested_json(text, hints, detection);
}

static void detect_lines(struct substr text, const struct log_hints *hints,
                         struct log_detection *detection)
{
    bool has_origins = origins_are_usual(text);

    if (hints->layout && !hints->field) {
        detection->format = (struct log_format){IN_ANYWHERE, .layout = hints->layout};
    } else {
        detection->format.has_origins = has_origins && !hints->column;
        detect_by_vote(text, hints, detection);
    }
    detection->format.has_origins = has_origins;
    if (!has_origins && detection->status == DETECTED)
        detection->format.tag_words = origin_count_tag_words(text, &detection->format);
}

/* The text follows the comments. */
static void detect_body(struct substr text, const struct log_hints *hints,
                        struct log_detection *detection)
{
    struct substr filled = {skip_blank_lines(text), text.end};

    if (!substr_size(filled)) {
        detection->status =
            substr_size(detection->comments) ? DETECTED_HEADER_ONLY : DETECTED_NOTHING;
        return;
    }

    struct substr after_first = {next_line(filled.begin), text.end};

    if (skip_blank_lines(after_first) == text.end &&
        is_csv_header((struct substr){filled.begin, after_first.begin}, hints)) {
        detection->status = DETECTED_HEADER_ONLY;
    } else if (is_json_array(filled)) {
        if (!detect_nested_json(filled, hints, detection))
            detection->status = DETECTED_NOTHING;
    } else if (*filled.begin == '{') {
        detect_objects(filled, hints, detection);
    } else if (!detect_csv(text, hints, detection)) {
        detect_lines(text, hints, detection);
        detect_later_objects(text, hints, detection);
    }
}

struct log_detection detect_format(struct substr text, const struct log_hints *given)
{
    struct log_detection detection = {.comments = {text.begin, text.begin}};
    struct log_hints hints = *given;
    const struct stamp_layout *slow_log = find_slow_log(text);

    if (!slow_log)
        text.begin = detection.comments.end = read_comments(text, &hints, &detection);
    detection.header = (struct substr){text.begin, text.begin};
    detection.fault = skip_blank_lines(text);

    if (slow_log && !hints.layout && !hints.field)
        detection.format = (struct log_format){IN_TEXT, .layout = slow_log};
    else
        detect_body(text, &hints, &detection);

    if (hints.anywhere)
        detection.format.fallback = FALLBACK_ANY;
    else if (hints.field)
        detection.format.fallback = FALLBACK_NONE;
    detection.comments.end = detection.header.begin;
    if (detection.status == DETECTED && detection.format.layout->traits & LAYOUT_AMBIGUOUS_DATE)
        detection.format.month_first = sample_is_month_first(text, &detection.format);
    return detection;
}
