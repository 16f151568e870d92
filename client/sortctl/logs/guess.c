#include "client/sortctl/logs/guess.h"

#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/fields.h"
#include "client/sortctl/logs/names.h"
#include "client/sortctl/logs/pairs.h"

/* A name may have a plus sign in it, so the whole field is tried first. */
bool guess_is_wanted(struct span name, const struct hints *hints)
{
    if (!hints->field)
        return names_is_usual(name);
    return is_listed(name, &hints->field, 1) ||
           (hints->clock && span_size(name) == (size_t)(hints->clock - 1 - hints->field) &&
            strncasecmp(name.begin, hints->field, span_size(name)) == 0);
}

bool guess_is_clock(struct span name, struct span value, const struct hints *hints)
{
    if (hints->clock)
        return is_listed(name, &hints->clock, 1);
    return value_is_clock(value) && (!span_size(name) || names_speaks_of_clock(name));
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
    if (names_speaks_of_time(field->name))
        return WEIGHT_FAIR;
    return field->first ? WEIGHT_SLIGHT : WEIGHT_NONE;
}

static const struct layout *find_joined_layout(struct value date, struct span clock,
                                               const struct hints *hints)
{
    if (!span_size(clock) || !has_clock(clock))
        return NULL;
    value_append(&date, ' ', clock);
    return find_layout(&date, hints, false);
}

struct guess guess_field(const struct field *field, const struct hints *hints)
{
    struct guess guess = {0};
    struct value value;

    value_init_field(&value, field->value);

    const struct layout *layout = find_layout(&value, hints, hints->field);

    if (layout ? layout->traits & (LAYOUT_DATE_ONLY | LAYOUT_FIELD) : value.size) {
        const struct layout *beside =
            hints->clock ? NULL : find_joined_layout(value, field->next, hints);
        const struct layout *joined =
            beside ? beside : find_joined_layout(value, field->clock, hints);

        guess.clock_apart = joined && !beside;
        guess.shape.joint = joined ? ' ' : '\0';
        if (joined || (hints->clock && !is_listed(field->name, &hints->field, 1)))
            layout = joined;
    }
    if (layout) {
        guess.shape.layout = layout_widen(layout, true);
        guess.weight =
            hints->field ? (layout->traits & LAYOUT_WEAK ? WEIGHT_FAIR : WEIGHT_NAMED)
                         : weigh_field(field, layout->traits, guess_is_wanted(field->name, hints));
    }
    return guess;
}

static bool fits_shape(struct span key)
{
    return span_size(key) < SHAPE_KEY_BYTES && !memchr(key.begin, 0, span_size(key));
}

/* The walk at the line's one clock. Its value is empty if there is none, or more. */
static struct pairs find_clock(struct pairs pairs, const struct hints *hints)
{
    const struct pairs none = {.key = {pairs.at, pairs.at}, .value = {pairs.at, pairs.at}};
    struct pairs clock = none;
    size_t count = 0;

    while (pairs_next(&pairs)) {
        if (guess_is_clock(pairs.key, pairs.value, hints)) {
            clock = pairs;
            count++;
        }
    }
    return count == 1 ? clock : none;
}

/* Of the pairs that weigh most, the leftmost. */
static struct guess guess_pairs(struct span line, bool json, const struct hints *hints)
{
    struct pairs pairs = pairs_start(line, json);
    struct pairs clock = find_clock(pairs, hints);
    struct field field = {.clock = clock.value, .first = true, .clock_nearby = has_clock(line)};
    struct guess best = {0};

    for (; best.weight < WEIGHT_NAMED && pairs_next(&pairs); field.first = false) {
        struct pairs after = pairs;

        field.name = pairs.key;
        field.value = pairs.value;
        field.next = pairs_next(&after) ? after.value : (struct span){line.end, line.end};
        if (!fits_shape(pairs.key) || (hints->field && !guess_is_wanted(pairs.key, hints)))
            continue;

        struct guess guess = guess_field(&field, hints);
        struct span clock_key = guess.clock_apart ? clock.key : after.key;

        if (guess.weight <= best.weight || (guess.shape.joint && !fits_shape(clock_key)))
            continue;
        best = guess;
        memcpy(best.shape.key, pairs.key.begin, span_size(pairs.key));
        if (guess.shape.joint)
            memcpy(best.shape.clock_key, clock_key.begin, span_size(clock_key));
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
            layout = layout_at(words.at, LAYOUT_FIELD | (has_clock(line) ? LAYOUT_DATE_ONLY : 0));
    }
    if (!layout)
        return (struct guess){0};

    struct shape shape = {IN_TEXT, .layout = layout_widen(layout, false),
                          .position = words.position};

    if (layout->traits & LAYOUT_ROAMING && shape.position.lead == '[')
        shape.position.words = MIN(shape.position.words, 1);
    shape.leads = words_count_leads(&words);
    shape.offset = (size_t)(words.at - line.begin);
    shape.levelled =
        shape.position.lead && words_has_level(line.begin) && words_has_capitals(line.begin);
    shape.indented = is_space(*line.begin) && !shape.levelled;
    return (struct guess){weigh_text(&shape, layout->traits), .shape = shape};
}

static struct guess guess_two_columns(const char *line, const struct hints *hints)
{
    struct shape shape = {IN_COLUMN, .joint = ' ', .column = hints->column,
                          .clock_column = hints->clock_column};
    struct value value;

    if (fields_join_columns(line, shape.column, shape.clock_column, &value))
        shape.layout = find_layout(&value, hints, true);
    if (!shape.layout || shape.layout->traits & LAYOUT_WEAK)
        return (struct guess){0};
    return (struct guess){WEIGHT_FULL, .shape = shape};
}

static struct guess guess_column(const char *line, const struct hints *hints)
{
    if (hints->clock)
        return guess_two_columns(line, hints);

    const char *at = fields_find_column(line, hints->column);
    const struct layout *layout = !at ? NULL : hints->format ? hints->format : layout_at(at, 0);

    if (!layout)
        return (struct guess){0};
    return (struct guess){
        layout->traits & LAYOUT_WEAK ? WEIGHT_SLIGHT : WEIGHT_FULL,
        .shape = {IN_COLUMN, .layout = layout_widen(layout, false), .column = hints->column},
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

    /* If the place does not matter, lines that differ only in that must vote alike. */
    if (hints->anywhere && text.weight && !(text.shape.layout->traits & LAYOUT_WEAK))
        text = (struct guess){WEIGHT_FULL, .shape = {IN_TEXT, .layout = text.shape.layout}};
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
