/* There is a reader for each kind of container: plain text, key-value pairs, CSV and columns. */
#include "client/sortctl/logs/line_parser.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/io/row.h"
#include "client/sortctl/logs/key_values.h"
#include "client/sortctl/logs/origin.h"

/* More words than this before a stamp are a sentence, not a prefix. */
#define MAX_PREFIX_WORDS 8

#define MIN_EPOCH_DIGITS 9

/* Reads a stamp that starts here, and is not the start of a longer word. */
static inline bool read_whole_stamp(const struct log_format *format, const char *at,
                                    struct timestamp *stamp)
{
    return timestamp_read(format->layout, format->month_first, at, stamp) &&
           words_is_whole(stamp->text);
}

/* A stamp, and where in its line it was found. */
struct stamp_match {
    struct word_cursor words;
    struct substr word_before; /* its letters */
    struct timestamp stamp;
};

static bool has_prefix_of(const struct log_format *format, const char *line, const char *stamp)
{
    if (is_space(*line) && !format->indented && (size_t)(stamp - line) != format->offset &&
        !(format->has_level && words_has_level(line)))
        return false;
    return !format->has_level || words_has_capitals(line) || words_has_level(line);
}

/* Where the stamp after the file's prefix starts, or NULL. */
static const char *find_in_position(const struct log_format *format, const char *line,
                                    struct timestamp *stamp)
{
    struct word_position wanted = format->position;
    bool any_word = format->layout->traits & LAYOUT_ANY_WORD && wanted.mark == '[' && wanted.words;
    struct word_cursor words = words_start(line);

    while (words_next(&words) && (any_word || words.position.words <= wanted.words)) {
        if (words.position.mark == wanted.mark &&
            (any_word || words.position.words == wanted.words) &&
            read_whole_stamp(format, words.at, stamp))
            return words.at;
    }
    return NULL;
}

static bool find_leftmost(const struct log_format *format, const char *line,
                          struct stamp_match *match)
{
    match->words = words_start(line);
    match->word_before = (struct substr){line, line};
    while (words_next(&match->words)) {
        if (read_whole_stamp(format, match->words.at, &match->stamp))
            return true;
        match->word_before = letters_at(match->words.at);
    }
    return false;
}

/* As in "expired at STAMP", "until=STAMP" and "Deadline: STAMP" with nothing after it. */
bool stamp_is_in_message(struct word_position position, struct substr word_before, const char *end)
{
    while (*end != '\n' && !is_alphanumeric(*end))
        end++;
    return *end == '\n' || position.words > MAX_PREFIX_WORDS || is_one_of(position.mark, "=\"'") ||
           words_introduces_date(word_before);
}

static bool is_in_message(const struct stamp_match *match)
{
    return stamp_is_in_message(match->words.position, match->word_before, match->stamp.text.end);
}

/* Whether the prefix ends as the file's do, or opens with a level as they do. */
static bool is_similar_prefix(const struct log_format *format, const char *line,
                              const struct stamp_match *match)
{
    char mark = format->position.mark;

    if (!mark || match->words.position.mark != mark || is_space(*line))
        return false;
    if (is_one_of(mark, "|>"))
        return words_count_marks(&match->words) == format->mark_count;
    if (is_one_of(mark, "])") || words_is_level(match->word_before))
        return true;
    return format->has_level && words_has_level(line) && !is_in_message(match);
}

static void read_elsewhere(const struct log_format *format, const char *text, struct log_line *line)
{
    struct stamp_match match;

    if (!find_leftmost(format, text, &match))
        return;
    line->stamp = match.stamp;
    line->stamped = format->fallback == FALLBACK_ANY || is_similar_prefix(format, text, &match);
    line->displaced = !line->stamped && !is_in_message(&match);
}

/*
 * Looks in the file's usual position first. A stamp elsewhere counts if what precedes it is clearly
 * a prefix of the same kind. If that could be a message, the line is marked displaced, for a
 * warning.
 */
static void read_after_prefix(const struct log_format *format, const char *text,
                              struct log_line *line)
{
    const char *in_position =
        format->position.mark ? find_in_position(format, text, &line->stamp) : NULL;

    line->stamped = in_position && has_prefix_of(format, text, in_position);
    if (line->stamped)
        return;

    /* Most lines that get here are a stack trace's, and these tests spare them the search. */
    if (format->fallback == FALLBACK_ANY ||
        ((!is_space(*text) || in_position) && !(format->layout->traits & LAYOUT_WEAK) &&
         has_clock((struct substr){text, line->next})))
        read_elsewhere(format, text, line);
}

static inline void read_text_line(const struct log_format *format, const char *text,
                                  struct log_line *line)
{
    line->stamped =
        !format->position.mark &&
        read_whole_stamp(format, format->indented ? skip_spaces(text) : text, &line->stamp);
    if (!line->stamped)
        read_after_prefix(format, text, line);
}

/* The field is known to hold a stamp, so any layout that needs no context is accepted too. */
static bool read_value(const struct log_format *format, const struct field_value *value,
                       unsigned excluded, struct timestamp *stamp)
{
    struct stamp_layout own = layout_with_any_year(format->layout);
    unsigned traits = own.traits;
    bool found = !(traits & excluded) && field_value_read(value, &own, format->month_first, stamp);
    size_t others = traits & (LAYOUT_FROM_OPTION | LAYOUT_YEARLESS) ? 0 : layout_count;

    for (size_t i = 0; i < others && !found; i++) {
        struct stamp_layout other = layout_with_any_year(&layouts[i]);

        found = !(other.traits & (LAYOUT_NEEDS_CONTEXT | excluded)) &&
                field_value_read(value, &other, false, stamp);
    }
    stamp->text = value->origin;
    return found;
}

static bool may_be_stamp(const struct key_values *pairs)
{
    return has_clock(pairs->value) ||
           (skip_digits(pairs->value.begin) - pairs->value.begin >= MIN_EPOCH_DIGITS &&
            field_name_suggests_time(pairs->key));
}

/* In a record without the file's key, a usual one will do. Any other may be part of the message. */
static void read_other_keys(const struct log_format *format, struct key_values pairs,
                            struct log_line *line)
{
    struct field_value value;
    struct timestamp stamp;

    while (!line->stamped && key_values_next(&pairs)) {
        bool usual = field_name_is_usual(pairs.key);

        if (!usual && (line->displaced || !may_be_stamp(&pairs)))
            continue;
        field_value_init_nested(&value, pairs.value);
        if (!read_value(format, &value, LAYOUT_WEAK, &stamp))
            continue;
        line->stamp = stamp;
        line->stamped = usual;
        line->displaced = !usual;
    }
    if (line->displaced && format->fallback == FALLBACK_ANY) {
        line->stamped = true;
        line->displaced = false;
    }
}

/* A collector writes 0, or nothing, for an event whose own time it does not know. */
static bool read_event_time(const struct log_format *format, struct key_values pairs,
                            struct timestamp *stamp)
{
    struct field_value value;

    if (!key_values_seek(&pairs, substr_of(format->event_key)))
        return false;
    field_value_init_nested(&value, pairs.value);
    return read_value(format, &value, 0, stamp) && stamp->ns > 0;
}

static bool read_nested_key(const struct log_format *format, struct substr object,
                            struct timestamp *stamp)
{
    struct field_value value;
    struct substr found;

    if (!json_find_path(object, substr_of(format->key), &found))
        return false;
    field_value_init_nested(&value, found);
    if (format->separator && json_find_path(object, substr_of(format->clock_key), &found))
        field_value_append(&value, format->separator, found);
    return read_value(format, &value, 0, stamp);
}

static void read_pairs(const struct log_format *format, const struct key_values start,
                       struct log_line *line)
{
    struct key_values pairs = start;
    struct field_value value;

    line->stamped = format->event_key && read_event_time(format, start, &line->stamp);
    while (!line->stamped && key_values_seek(&pairs, substr_of(format->key))) {
        struct key_values clock = start;

        field_value_init_nested(&value, pairs.value);
        if (format->separator && key_values_seek(&clock, substr_of(format->clock_key)))
            field_value_append(&value, format->separator, clock.value);
        line->stamped = read_value(format, &value, 0, &line->stamp);
    }
    line->too_deep = pairs.too_deep;
}

static bool may_have_other_keys(const struct log_format *format, bool like_record)
{
    return format->fallback == FALLBACK_SIMILAR ? like_record : format->fallback == FALLBACK_ANY;
}

static void read_logfmt(const struct log_format *format, struct substr text, struct log_line *line)
{
    bool like_record = starts_with_logfmt_key(text.begin);

    if (!format->prefixed && !like_record)
        return;
    read_pairs(format, key_values_start(text, false), line);
    if (!line->stamped && may_have_other_keys(format, like_record))
        read_other_keys(format, key_values_start(text, false), line);
}

/* The object starts in the first line. If it is pretty-printed, it may take up more of the text. */
static void read_json(const struct log_format *format, struct substr first, const char *text_end,
                      struct log_line *line)
{
    struct substr object = {format->prefixed ? memchr(first.begin, '{', substr_size(first))
                                             : skip_spaces(first.begin),
                            first.end};

    if (!object.begin || *object.begin != '{')
        return;
    if ((object.begin == first.begin || (format->pretty && format->indented)) &&
        !format->has_origins && json_goes_on(first)) {
        const char *end = json_object_end((struct substr){object.begin, text_end});

        line->unfinished = !end;
        object.end = end ? end : text_end - 1;
    }
    read_pairs(format, key_values_start(object, true), line);
    if (!line->stamped && format->fallback == FALLBACK_NONE && strchr(format->key, '.'))
        line->stamped = read_nested_key(format, object, &line->stamp);
    if (!line->stamped && may_have_other_keys(format, !is_space(*first.begin) || format->indented))
        read_other_keys(format, key_values_start(object, true), line);
    line->joined = json_has_second_object(object);

    /* A line that was only cut short must not take the lines of another layout with it. */
    if (object.end > first.end && (is_space(*line->next) || is_one_of(*line->next, "\"},\r\n") ||
                                   (line->stamped && line->stamp.text.end > first.end)))
        line->next = object.end + 1;
    else
        line->unfinished &= line->next == text_end;
}

/* A row of CSV, which may take several lines of the text. */
static void read_csv_row(const struct log_format *format, struct substr text, struct log_line *line)
{
    size_t last = MAX(format->column, format->clock_column);
    struct table_row row = row_start(text, format->delimiter);
    struct substr date = {0};
    struct substr clock = {0};
    struct substr cell;
    struct field_value value;

    row.width = format->width;
    for (size_t column = 1; column <= last && row_next(&row, &cell); column++) {
        if (column == format->column)
            date = cell;
        else if (column == format->clock_column)
            clock = cell;
    }
    if (date.begin) {
        field_value_init_nested(&value, date);
        if (clock.begin)
            field_value_append(&value, format->separator, clock);
        line->stamped = read_value(format, &value, 0, &line->stamp);
    }
    line->next = row_finish(&row);
    line->stray_quote = row.bad_quote;
    line->unfinished = row.open_quote;
}

const char *find_log_column(const char *line, size_t column)
{
    struct table_row row = row_start((struct substr){line, NULL}, '\0');
    struct substr word = {line, line};

    if (!row_advance(&row, column, &word))
        return NULL;

    struct word_cursor words = words_start(word.begin);

    return words_next(&words) && words.at < word.end ? words.at : NULL;
}

bool join_log_columns(const char *line, size_t column, size_t clock_column,
                      struct field_value *value)
{
    const char *date = find_log_column(line, column);
    const char *clock = find_log_column(line, clock_column);

    if (!date || !clock)
        return false;

    const char *date_end = date + strcspn(date, " \t\n");

    while (!is_alphanumeric(date_end[-1]))
        date_end--;
    field_value_init(value, (struct substr){date, date_end});

    /* AM or PM and a zone may follow the clock. */
    field_value_append(value, ' ', line_at(clock));
    return true;
}

static bool read_column(const struct log_format *format, const char *line, struct timestamp *stamp)
{
    struct field_value value;

    if (format->separator)
        return join_log_columns(line, format->column, format->clock_column, &value) &&
               read_value(format, &value, 0, stamp);

    const char *at = find_log_column(line, format->column);

    if (!at || !(format->layout->traits & LAYOUT_FROM_OPTION))
        return at && read_whole_stamp(format, at, stamp);

    /* A pattern may start with the marks before the first letter or digit. */
    while (at > line && !is_space(at[-1]))
        at--;
    for (; !is_space(*at) && *at != '\n'; at = is_digit(*at) ? skip_digits(at) : at + 1) {
        if (timestamp_read(format->layout, false, at, stamp))
            return true;
    }
    return false;
}

/* Among lines with origins, a prefix such as "db (replica) | " is no name, but is still a prefix.
 */
static void read_after_bar(const struct log_format *format, struct substr text,
                           struct log_line *line)
{
    static const char separator[] = " | ";
    const char *bar = memmem(text.begin, substr_size(text), separator, strlen(separator));
    struct log_line rest = {.next = line->next};

    if (!bar || is_space(*text.begin))
        return;
    read_text_line(format, words_skip_preamble(bar + strlen(separator)), &rest);
    if (rest.stamped)
        *line = rest;
}

void parse_log_line(const struct log_format *format, struct substr text, struct log_line *line)
{
    const char *whole_line = text.begin;

    /* A pattern, or the number of a column, may take the origin into account. */
    if (format->has_origins && format->container != IN_ANYWHERE && format->container != IN_COLUMN)
        text.begin = origin_read(text.begin).rest;

    const char *begin = is_alphanumeric(*text.begin) ? text.begin : words_skip_preamble(text.begin);
    const char *end = rawmemchr(begin, '\n');

    *line = (struct log_line){.next = end + 1};
    if (format->container == IN_TEXT)
        read_text_line(format, begin, line);
    else if (format->container == IN_ANYWHERE)
        line->stamped = timestamp_search(format->layout, text.begin, &line->stamp);
    else if (format->container == IN_COMMENT)
        line->stamped =
            *begin == '#' && read_whole_stamp(format, words_skip_comment_mark(begin), &line->stamp);
    else if (format->container == IN_COLUMN)
        line->stamped = read_column(format, begin, &line->stamp);
    else if (format->container == IN_CSV)
        read_csv_row(format, (struct substr){begin, text.end}, line);
    else if (format->container == IN_JSON)
        read_json(format, (struct substr){begin, end}, text.end, line);
    else
        read_logfmt(format, (struct substr){begin, end}, line);

    bool lacks_origin = format->has_origins && text.begin == whole_line;
    if (lacks_origin && format->container == IN_TEXT && !line->stamped)
        read_after_bar(format, (struct substr){begin, end}, line);
}
