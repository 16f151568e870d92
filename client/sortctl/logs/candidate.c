/* Tries every layout in each place where a line could have its stamp. */
#include "client/sortctl/logs/candidate.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/datetime.h"
#include "client/sortctl/logs/key_values.h"
#include "client/sortctl/logs/line_parser.h"

/* An epoch or a time of day after more words than this is part of a message. */
#define MAX_WORDS_BEFORE_EPOCH 2
#define MAX_WORDS_BEFORE_CLOCK 3

/* A stamp in plain text, and where in its line it is. */
struct text_match {
    struct word_cursor words;
    struct substr word_before; /* its letters */
    const struct stamp_layout *layout;
    struct timestamp stamp;
};

/* The first layout that fits here and has none of the traits. */
static const struct stamp_layout *find_layout_at(const char *at, unsigned excluded,
                                                 struct timestamp *stamp)
{
    /* Most words are plain ones, which no row of the table starts with. */
    if (is_letter(at[0]) && is_letter(at[1]) && !datetime_read_weekday(at) &&
        !datetime_read_month(at, &(struct datetime){0}))
        return NULL;
    for (const struct stamp_layout *layout = layouts; layout < layouts + layout_count; layout++) {
        if (!(layout->traits & excluded) && timestamp_read(layout, false, at, stamp) &&
            words_is_whole(stamp->text))
            return layout;
    }
    return NULL;
}

static bool is_measure(const struct text_match *match)
{
    return match->layout->traits & LAYOUT_EPOCH &&
           words_is_unit(letters_at(skip_spaces(match->stamp.text.end)));
}

/* Moves on to the next word that starts a stamp. */
static bool next_match(struct text_match *match, unsigned excluded)
{
    for (match->layout = NULL; !match->layout;) {
        if (match->words.at)
            match->word_before = letters_at(match->words.at);
        if (!words_next(&match->words))
            return false;

        struct word_position position = match->words.position;

        if (position.words > MAX_WORDS_BEFORE_EPOCH)
            excluded |= LAYOUT_EPOCH;
        if (position.words > MAX_WORDS_BEFORE_CLOCK)
            excluded |= LAYOUT_DATELESS;
        match->layout =
            find_layout_at(match->words.at, excluded | (position.mark == ':' ? LAYOUT_DATELESS : 0),
                           &match->stamp);
        if (match->layout && is_measure(match))
            match->layout = NULL;
    }
    return true;
}

static bool is_in_message(const struct text_match *match)
{
    return stamp_is_in_message(match->words.position, match->word_before, match->stamp.text.end);
}

/* Whether the first is an order's number or a duration, and the later one the record's stamp. */
static bool gives_way(const struct text_match *first, const struct text_match *later)
{
    struct word_position position = later->words.position;
    unsigned distance = position.words - first->words.position.words;

    if (position.mark == '[' && distance <= MAX_WORDS_BEFORE_EPOCH + 2)
        return first->layout->traits & LAYOUT_BARE_NUMBER ||
               later->layout->traits & LAYOUT_ANY_WORD || distance <= 1;
    if (distance <= 1)
        return true;
    return first->layout->traits & LAYOUT_BARE_NUMBER && !is_in_message(later);
}

/* The leftmost stamp, unless that is a bare number or a clock and a spelled-out one follows. */
static bool find_match(const char *line, struct text_match *match)
{
    const unsigned vague = LAYOUT_BARE_NUMBER | LAYOUT_DATELESS;

    *match = (struct text_match){words_start(line), .word_before = {line, line}};
    if (!next_match(match, LAYOUT_WEAK))
        return false;

    struct text_match later = *match;
    bool has_fraction = *skip_digits(match->words.at) == '.';

    if (match->layout->traits & vague && !has_fraction && next_match(&later, LAYOUT_WEAK | vague) &&
        gives_way(match, &later))
        *match = later;
    return true;
}

/* A date alone, or an unlikely epoch, counts only in the first word. */
static bool find_weak_match(struct substr line, struct text_match *match)
{
    *match = (struct text_match){words_start(line.begin), .word_before = {line.begin, line.begin}};
    if (words_next(&match->words) && !match->words.position.words)
        match->layout =
            find_layout_at(match->words.at, LAYOUT_FIELD | (has_clock(line) ? LAYOUT_DATE_ONLY : 0),
                           &match->stamp);
    return match->layout && !is_measure(match);
}

static enum candidate_weight weigh_text(const struct log_format *format, unsigned traits)
{
    struct word_position position = format->position;
    bool bracketed = is_one_of(position.mark, "[(");

    if (format->indented || traits & LAYOUT_WEAK)
        return WEIGHT_SLIGHT;
    if (!position.words || format->has_level || (traits & LAYOUT_ANY_WORD && bracketed))
        return WEIGHT_FULL;
    if (traits & LAYOUT_EPOCH)
        return bracketed ? WEIGHT_FAIR : WEIGHT_SLIGHT;
    if (position.words == 1)
        return WEIGHT_GOOD;
    return position.words == 2 || bracketed ? WEIGHT_FAIR : WEIGHT_SLIGHT;
}

/* Whether the stamp is data: it follows a quote, a word such as "until", or a sentence's start. */
static bool is_data(const char *line, const struct text_match *match)
{
    struct word_position position = match->words.position;
    unsigned max_plain_words = match->layout->traits & LAYOUT_BARE_NUMBER ? 1 : 2;

    if (position.mark != 'a')
        return position.mark == '\'';
    while (is_letter(*line) || *line == ' ')
        line++;
    return words_introduces_date(match->word_before) ||
           (line >= match->words.at && position.words > max_plain_words &&
            !words_is_any_level(match->word_before) && !words_has_level(match->words.line));
}

static struct stamp_candidate candidate_in_text(struct substr line)
{
    struct text_match match;

    if (!find_match(line.begin, &match) && !find_weak_match(line, &match))
        return (struct stamp_candidate){0};

    struct log_format format = {IN_TEXT, .layout = layout_for_rest_of_file(match.layout, false),
                                .spelling = match.stamp.spelling, .position = match.words.position};
    char mark = format.position.mark;

    if (match.layout->traits & LAYOUT_ANY_WORD && mark == '[')
        format.position.words = MIN(format.position.words, 1);
    format.mark_count = words_count_marks(&match.words);
    format.offset = (size_t)(match.words.at - line.begin);
    format.has_level = mark && words_has_level(line.begin) && words_has_capitals(line.begin);
    format.indented = is_space(*line.begin) && !format.has_level;
    return (struct stamp_candidate){
        weigh_text(&format, match.layout->traits),
        format,
        .in_message = mark && is_in_message(&match),
        .is_data = is_data(line.begin, &match),
    };
}

struct stamp_candidate candidate_in_comment(const char *line, const struct log_hints *hints)
{
    const char *at = words_skip_comment_mark(line);
    const struct stamp_layout *layout = hints->layout;
    struct timestamp stamp;

    if (!layout)
        layout = find_layout_at(at, LAYOUT_WEAK | LAYOUT_DATELESS, &stamp);
    else if (!timestamp_read(layout, false, at, &stamp) &&
             !timestamp_read(layout, false, line, &stamp))
        layout = NULL;
    if (!layout || hints->field)
        return (struct stamp_candidate){0};
    return (struct stamp_candidate){
        WEIGHT_FULL, .format = {IN_COMMENT, .layout = layout_for_rest_of_file(layout, false)}};
}

static struct stamp_candidate candidate_in_two_columns(const char *line,
                                                       const struct log_hints *hints)
{
    struct log_format format = {IN_COLUMN, .separator = ' ', .column = hints->column,
                                .clock_column = hints->clock_column};
    struct field_value value;

    if (join_log_columns(line, format.column, format.clock_column, &value))
        format.layout = candidate_layout_of(&value, hints, true);
    if (!format.layout || format.layout->traits & LAYOUT_WEAK)
        return (struct stamp_candidate){0};
    return (struct stamp_candidate){WEIGHT_FULL, .format = format};
}

static struct stamp_candidate candidate_in_column(const char *line, const struct log_hints *hints)
{
    if (hints->clock)
        return candidate_in_two_columns(line, hints);

    const char *at = find_log_column(line, hints->column);
    const struct stamp_layout *layout = !at ? NULL
                                        : hints->layout
                                            ? hints->layout
                                            : find_layout_at(at, 0, &(struct timestamp){0});

    if (!layout)
        return (struct stamp_candidate){0};
    return (struct stamp_candidate){
        layout->traits & LAYOUT_WEAK ? WEIGHT_SLIGHT : WEIGHT_FULL,
        .format = {IN_COLUMN, .layout = layout_for_rest_of_file(layout, false),
                   .column = hints->column},
    };
}

static bool opens_object(const char *brace)
{
    return brace && *skip_spaces(brace + 1) == '"';
}

struct stamp_candidate candidate_in_line(const char *line, const struct log_hints *hints)
{
    line = words_skip_preamble(line);
    if (hints->column)
        return candidate_in_column(line, hints);

    struct substr whole = line_at(line);
    struct stamp_candidate text =
        hints->field ? (struct stamp_candidate){0} : candidate_in_text(whole);
    const char *stamp = text.weight ? line + text.format.offset : whole.end;
    const char *brace = memchr(line, '{', (size_t)(stamp - line));
    struct stamp_candidate pairs = {0};

    /* With --field any, lines that differ only in the stamp's position vote for one format. */
    if (hints->anywhere && text.weight && !(text.format.layout->traits & LAYOUT_WEAK))
        text = (struct stamp_candidate){WEIGHT_FULL,
                                        .format = {IN_TEXT, .layout = text.format.layout}};
    if (opens_object(brace)) {
        pairs = candidate_in_object((struct substr){brace, whole.end}, hints);
        pairs.format.prefixed = brace != skip_spaces(line);
        if (!pairs.format.prefixed && !is_space(*line))
            return pairs;
    }
    if (!pairs.weight && (hints->field || memchr(line, '=', (size_t)(stamp - line)))) {
        pairs = candidate_in_pairs(whole, false, hints);
        pairs.format.prefixed = hints->field || !starts_with_logfmt_key(line);
        if (pairs.format.prefixed && pairs.weight < WEIGHT_NAMED && !hints->field)
            return text;
    }
    if (pairs.weight && !hints->field && (is_space(*line) || pairs.format.prefixed))
        pairs.weight = is_space(*line) ? WEIGHT_SLIGHT : MIN(pairs.weight, WEIGHT_FAIR);
    return pairs.weight ? pairs : text;
}
