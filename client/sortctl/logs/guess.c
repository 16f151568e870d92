#include "client/sortctl/logs/guess.h"

#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/pairs.h"

static const char *const time_names[] = {
    "time",       "ts",         "timestamp",    "@timestamp", "@t",        "t",
    "date",       "datetime",   "date_time",    "asctime",    "eventtime", "event_time",
    "time_local", "timemillis", "time_iso8601", "_time",      "logtime",   "__realtime_timestamp",
};

bool guess_is_wanted(struct span name, const struct hints *hints)
{
    if (hints->field)
        return is_listed(name, &hints->field, 1);
    return is_listed(name, time_names, ARRAY_LENGTH(time_names));
}

static bool speaks_of_time(struct span name)
{
    static const char *const pieces[] = {"time", "date", "epoch", "stamp", "creat",
                                         "_at",  "_ts",  "when",  "start", "unix"};

    for (; name.begin < name.end; name.begin++) {
        for (size_t i = 0; i < ARRAY_LENGTH(pieces); i++) {
            if (strlen(pieces[i]) <= span_size(name) && skip_word(name.begin, pieces[i]))
                return true;
        }
    }
    return false;
}

bool guess_has_clock(struct span text)
{
    for (const char *at = text.begin; at + 3 < text.end; at++) {
        if (at[1] == ':' && is_digit(at[0]) && skip_digits(at + 2) == at + 4)
            return true;
    }
    return false;
}

/* The layout of the stamp that is all of a value. */
static const struct layout *find_layout(const struct value *value, const struct hints *hints,
                                        bool may_go_on)
{
    const struct layout *first = hints->format ? hints->format : layouts;
    size_t count = hints->format ? 1 : layout_count;
    struct stamp stamp;

    for (const struct layout *layout = first; layout < first + count; layout++) {
        if (value_read(value, layout, false, &stamp) &&
            (may_go_on ||
             (is_one_of(*stamp.text.end, "\n[]") && stamp.text.begin <= value->text + 1)))
            return layout;
    }
    return NULL;
}

static enum weight weigh_field(const struct field *field, unsigned traits, bool wanted)
{
    if (traits & LAYOUT_DATE_ONLY)
        return field->clock_nearby ? WEIGHT_NONE : WEIGHT_SLIGHT + wanted;
    if (traits & LAYOUT_WEAK)
        return wanted ? WEIGHT_SLIGHT : WEIGHT_NONE;
    if (wanted)
        return WEIGHT_NAMED;
    if (!(traits & LAYOUT_EPOCH))
        return WEIGHT_FULL;
    if (speaks_of_time(field->name))
        return WEIGHT_FAIR;
    return field->first ? WEIGHT_SLIGHT : WEIGHT_NONE;
}

struct guess guess_field(const struct field *field, const struct hints *hints)
{
    struct guess guess = {0};
    struct value value;

    value_init(&value, field->value);

    const struct layout *layout = find_layout(&value, hints, hints->field);

    if ((layout ? layout->traits & (LAYOUT_DATE_ONLY | LAYOUT_FIELD) : value.size) &&
        guess_has_clock(field->next)) {
        value_append(&value, ' ', field->next);

        const struct layout *joined = find_layout(&value, hints, false);

        guess.shape.joint = joined ? ' ' : '\0';
        layout = joined ? joined : layout;
    }
    if (layout) {
        guess.shape.layout = layout_widen(layout, true);
        guess.weight =
            hints->field ? (layout->traits & LAYOUT_WEAK ? WEIGHT_FAIR : WEIGHT_NAMED)
                         : weigh_field(field, layout->traits, guess_is_wanted(field->name, hints));
    }
    return guess;
}

/* Of the pairs that weigh most, the leftmost. */
static struct guess guess_pairs(struct span line, bool json, const struct hints *hints)
{
    struct pairs pairs = pairs_start(line, json);
    struct field field = {.first = true, .clock_nearby = guess_has_clock(line)};
    struct guess best = {0};

    for (; best.weight < WEIGHT_NAMED && pairs_next(&pairs); field.first = false) {
        struct pairs after = pairs;

        field.name = pairs.key;
        field.value = pairs.value;
        field.next = pairs_next(&after) ? after.value : (struct span){line.end, line.end};
        if (span_size(pairs.key) >= SHAPE_KEY_BYTES ||
            memchr(pairs.key.begin, 0, span_size(pairs.key)) ||
            (hints->field && !guess_is_wanted(pairs.key, hints)))
            continue;

        struct guess guess = guess_field(&field, hints);

        if (guess.weight > best.weight) {
            best = guess;
            memcpy(best.shape.key, pairs.key.begin, span_size(pairs.key));
        }
    }
    best.shape.container = json ? IN_JSON : IN_LOGFMT;
    best.too_deep = pairs.too_deep;
    return best;
}

/* The first layout that fits here and has none of the traits. */
static const struct layout *layout_at(const char *at, unsigned barred)
{
    struct stamp stamp;

    for (const struct layout *layout = layouts; layout < layouts + layout_count; layout++) {
        if (!(layout->traits & barred) && stamp_read(layout, false, at, &stamp) &&
            words_is_whole(stamp.text))
            return layout;
    }
    return NULL;
}

static enum weight weigh_text(const struct shape *shape, unsigned traits)
{
    struct position position = shape->position;
    bool bracketed = is_one_of(position.lead, "[(");

    if (shape->indented || traits & LAYOUT_WEAK)
        return WEIGHT_SLIGHT;
    if (!position.words || shape->levelled || (traits & LAYOUT_ROAMING && bracketed))
        return WEIGHT_FULL;
    if (traits & LAYOUT_EPOCH)
        return bracketed ? WEIGHT_FAIR : WEIGHT_SLIGHT;
    if (position.words == 1)
        return WEIGHT_GOOD;
    return position.words == 2 || bracketed ? WEIGHT_FAIR : WEIGHT_SLIGHT;
}

/* The leftmost stamp, where a number of the right size counts only near the start. */
static struct guess guess_text(struct span line)
{
    struct words words = words_start(line.begin);
    const struct layout *layout = NULL;

    while (!layout && words_next(&words))
        layout = layout_at(words.at, LAYOUT_WEAK | (words.position.words > 2 ? LAYOUT_EPOCH : 0));
    if (!layout) {
        words = words_start(line.begin);
        if (words_next(&words) && !words.position.words)
            layout =
                layout_at(words.at, LAYOUT_FIELD | (guess_has_clock(line) ? LAYOUT_DATE_ONLY : 0));
    }
    if (!layout)
        return (struct guess){0};

    struct shape shape = {IN_TEXT, layout_widen(layout, false), .position = words.position};

    if (layout->traits & LAYOUT_ROAMING && shape.position.lead == '[')
        shape.position.words = MIN(shape.position.words, 1);
    shape.offset = (size_t)(words.at - line.begin);
    shape.levelled =
        shape.position.lead && words_has_level(line.begin) && words_has_capitals(line.begin);
    shape.indented = is_space(*line.begin) && !shape.levelled;
    return (struct guess){weigh_text(&shape, layout->traits), .shape = shape};
}

static struct guess guess_column(const char *line, const struct hints *hints)
{
    const char *at = shape_find_column(line, hints->column);
    const struct layout *layout = !at ? NULL : hints->format ? hints->format : layout_at(at, 0);

    if (!layout)
        return (struct guess){0};
    return (struct guess){
        layout->traits & LAYOUT_WEAK ? WEIGHT_SLIGHT : WEIGHT_FULL,
        .shape = {IN_COLUMN, layout_widen(layout, false), .column = hints->column},
    };
}

static bool opens_object(const char *brace)
{
    return brace && *skip_spaces(brace + 1) == '"';
}

struct guess guess_line(const char *line, const struct hints *hints)
{
    line = words_skip_preamble(line);
    if (hints->column)
        return guess_column(line, hints);

    struct span whole = {line, rawmemchr(line, '\n')};
    struct guess text = hints->field ? (struct guess){0} : guess_text(whole);
    const char *stamp = text.weight ? line + text.shape.offset : whole.end;
    const char *brace = memchr(line, '{', (size_t)(stamp - line));
    struct guess pairs = {0};

    if (opens_object(brace)) {
        pairs = guess_pairs((struct span){brace, whole.end}, true, hints);
        pairs.shape.prefixed = brace != skip_spaces(line);
        if (!pairs.shape.prefixed && !is_space(*line))
            return pairs;
    }
    if (!pairs.weight && (hints->field || memchr(line, '=', (size_t)(stamp - line)))) {
        pairs = guess_pairs(whole, false, hints);
        pairs.shape.prefixed = hints->field || !pairs_is_key(line);
        if (pairs.shape.prefixed && pairs.weight < WEIGHT_NAMED && !hints->field)
            return text;
    }
    if (pairs.weight && !hints->field && (is_space(*line) || pairs.shape.prefixed))
        pairs.weight = is_space(*line) ? WEIGHT_SLIGHT : MIN(pairs.weight, WEIGHT_FAIR);
    return pairs.weight ? pairs : text;
}
