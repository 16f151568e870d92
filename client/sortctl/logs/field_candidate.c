/* Tries every layout on the fields of a JSON object, a logfmt line or a CSV row. */
#include "client/sortctl/logs/field_candidate.h"

#include <stdio.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/key_values.h"

#define MAX_SECONDS_DIGITS 10

/* A name may have a plus sign in it, so the whole field is tried first. */
bool is_stamp_field(struct substr name, const struct log_hints *hints)
{
    if (!hints->field)
        return field_name_is_usual(name);
    return equals_any_case(name, hints->field) ||
           (hints->clock && substr_size(name) == (size_t)(hints->clock - 1 - hints->field) &&
            strncasecmp(name.begin, hints->field, substr_size(name)) == 0);
}

bool is_clock_field(struct substr name, struct substr value, const struct log_hints *hints)
{
    if (hints->clock)
        return equals_any_case(name, hints->clock);
    return field_is_clock(value) && (!substr_size(name) || field_name_suggests_clock(name));
}

const struct stamp_layout *candidate_layout_of(const struct field_value *value,
                                               const struct log_hints *hints, bool may_go_on)
{
    const struct stamp_layout *first = hints->layout ? hints->layout : layouts;
    size_t count = hints->layout ? 1 : layout_count;
    struct timestamp stamp;

    for (const struct stamp_layout *layout = first; layout < first + count; layout++) {
        struct stamp_layout tried = hints->field ? layout_with_any_year(layout) : *layout;

        if (field_value_read(value, &tried, false, &stamp) &&
            (may_go_on ||
             (is_one_of(*stamp.text.end, "\n[]") && stamp.text.begin <= value->text + 1)))
            return layout;
    }
    return NULL;
}

static enum candidate_weight weigh_field(const struct candidate_field *field, unsigned traits,
                                         bool wanted)
{
    if (traits & LAYOUT_DATE_ONLY)
        return field->clock_nearby ? WEIGHT_NONE : WEIGHT_SLIGHT + wanted;
    if (traits & LAYOUT_DATELESS)
        return wanted || field_name_suggests_clock(field->name) ? WEIGHT_SLIGHT : WEIGHT_NONE;
    if (traits & LAYOUT_WEAK)
        return wanted ? WEIGHT_SLIGHT : WEIGHT_NONE;
    if (wanted)
        return WEIGHT_NAMED;

    bool is_aside = !field->in_table && field_name_suggests_data(field->name);

    if (!(traits & LAYOUT_EPOCH))
        return is_aside ? WEIGHT_ASIDE_FULL : WEIGHT_FULL;
    if (field_name_suggests_time(field->name))
        return is_aside ? WEIGHT_ASIDE_FAIR : WEIGHT_FAIR;
    return field->first && !field_name_suggests_duration(field->name) ? WEIGHT_SLIGHT : WEIGHT_NONE;
}

static const struct stamp_layout *find_joined_layout(struct field_value date, struct substr clock,
                                                     const struct log_hints *hints)
{
    if (!substr_size(clock) || !has_clock(clock))
        return NULL;
    field_value_append(&date, ' ', clock);
    return candidate_layout_of(&date, hints, false);
}

/* A count of nanoseconds or milliseconds since 1970 has more digits than one of seconds. */
static bool is_duration(const struct candidate_field *field)
{
    long digits = skip_digits(field->value.begin) - field->value.begin;

    return digits && digits <= MAX_SECONDS_DIGITS && field_name_has_small_unit(field->name);
}

/* A number that comes first, under a name that says nothing of time, may as well be an ID. */
static bool may_be_id(const struct candidate_field *field, const struct stamp_layout *layout)
{
    return layout->traits & LAYOUT_EPOCH && substr_size(field->name) &&
           !field_name_is_usual(field->name) && !field_name_suggests_time(field->name);
}

struct stamp_candidate candidate_in_field(const struct candidate_field *field,
                                          const struct log_hints *hints)
{
    struct stamp_candidate candidate = {0};
    struct field_value value;

    field_value_init_nested(&value, field->value);

    const struct stamp_layout *layout = candidate_layout_of(&value, hints, hints->field);

    if (layout ? layout->traits & (LAYOUT_DATE_ONLY | LAYOUT_FIELD | LAYOUT_DATELESS)
               : value.size) {
        bool wants_two_fields = hints->field && hints->clock;
        const struct stamp_layout *beside =
            hints->clock ? NULL : find_joined_layout(value, field->next, hints);
        const struct stamp_layout *joined =
            beside ? beside : find_joined_layout(value, field->clock, hints);

        candidate.clock_apart = joined && !beside;
        candidate.format.separator = joined ? ' ' : '\0';
        if (joined || (wants_two_fields && !equals_any_case(field->name, hints->field)))
            layout = joined;
    }
    if (layout && layout->traits & LAYOUT_EPOCH && !hints->field && is_duration(field))
        layout = NULL;
    if (layout) {
        candidate.is_observed = field_name_suggests_observation(field->name);
        candidate.is_event = !candidate.is_observed && field_name_suggests_event(field->name);
        candidate.is_data =
            !hints->field && (field_name_suggests_data(field->name) || may_be_id(field, layout));
        candidate.format.layout = layout_for_rest_of_file(layout, true);
        candidate.weight =
            hints->field ? (layout->traits & LAYOUT_WEAK ? WEIGHT_FAIR : WEIGHT_NAMED)
                         : weigh_field(field, layout->traits, is_stamp_field(field->name, hints));
    }
    return candidate;
}

static bool key_fits(struct substr key)
{
    return substr_size(key) < MAX_KEY_BYTES && !memchr(key.begin, 0, substr_size(key));
}

/* The pair that holds the line's only clock. Its value is empty unless there is exactly one. */
static struct key_values find_clock(struct key_values pairs, const struct log_hints *hints)
{
    const struct key_values none = {.key = {pairs.at, pairs.at}, .value = {pairs.at, pairs.at}};
    struct key_values clock = none;
    size_t count = 0;

    while (key_values_next(&pairs)) {
        if (is_clock_field(pairs.key, pairs.value, hints)) {
            clock = pairs;
            count++;
        }
    }
    return count == 1 ? clock : none;
}

static bool is_number(const struct stamp_candidate *candidate)
{
    return candidate->weight && candidate->format.layout->traits & LAYOUT_EPOCH;
}

bool candidate_beats(const struct stamp_candidate *later, const struct stamp_candidate *earlier)
{
    if (earlier->is_observed && later->weight >= WEIGHT_FAIR &&
        (later->is_event || later->weight == WEIGHT_NAMED))
        return true;
    if (later->is_observed && earlier->is_event && earlier->weight >= WEIGHT_FAIR)
        return false;

    /* Under two usual keys, a spelled-out stamp beats a number, which could be anything. */
    if (later->weight == WEIGHT_NAMED && earlier->weight == WEIGHT_NAMED)
        return is_number(earlier) && !is_number(later) &&
               !(later->format.layout->traits & LAYOUT_NEEDS_CONTEXT);
    return later->weight > earlier->weight;
}

/* Where a record has both, the key is the observed time's, since that one is never missing. */
static void note_time_keys(const struct key_values record, struct log_format *format)
{
    for (struct key_values pairs = record; key_values_next(&pairs);) {
        const struct time_keys *keys = field_find_time_keys(pairs.key, record);

        if (keys && (strcasecmp(format->key, keys->event) == 0 ||
                     strcasecmp(format->key, keys->observed) == 0)) {
            snprintf(format->key, sizeof format->key, "%s", keys->observed);
            format->event_key = keys->event;
            return;
        }
    }
}

struct stamp_candidate candidate_in_pairs(struct substr line, bool json,
                                          const struct log_hints *hints)
{
    struct key_values pairs = key_values_start(line, json);
    struct key_values clock = find_clock(pairs, hints);
    struct candidate_field field = {
        .clock = clock.value, .first = true, .clock_nearby = has_clock(line)};
    struct stamp_candidate best = {0};

    for (; (best.weight < WEIGHT_NAMED || is_number(&best)) && key_values_next(&pairs);
         field.first = false) {
        struct key_values after = pairs;

        field.name = pairs.key;
        field.value = pairs.value;
        field.next = key_values_next(&after) ? after.value : (struct substr){line.end, line.end};
        if (!key_fits(pairs.key) || (hints->field && !is_stamp_field(pairs.key, hints)))
            continue;

        struct stamp_candidate candidate = candidate_in_field(&field, hints);
        struct substr clock_key = candidate.clock_apart ? clock.key : after.key;

        if (!candidate_beats(&candidate, &best) ||
            (candidate.format.separator && !key_fits(clock_key)))
            continue;
        best = candidate;
        memcpy(best.format.key, pairs.key.begin, substr_size(pairs.key));
        if (candidate.format.separator)
            memcpy(best.format.clock_key, clock_key.begin, substr_size(clock_key));
    }
    if (best.weight && !hints->field && !best.format.separator)
        note_time_keys(key_values_start(line, json), &best.format);

    /* The record's own time has no date, and this date is another field's. */
    best.is_data |= best.weight > WEIGHT_SLIGHT && best.weight < WEIGHT_NAMED &&
                    !best.format.separator && field_name_is_usual(clock.key);
    best.format.container = json ? IN_JSON : IN_LOGFMT;
    best.too_deep = pairs.too_deep && best.weight < WEIGHT_NAMED;
    return best;
}

/* For --field a.b.c, and for two such paths. */
static struct stamp_candidate candidate_at_path(struct substr object, const struct log_hints *hints)
{
    struct substr none = {object.end, object.end};
    struct candidate_field field = {substr_of(hints->field), .next = none, .clock = none};
    struct stamp_candidate candidate = {0};

    if (hints->clock && json_find_path(object, substr_of(hints->clock), &field.clock))
        field.name.end = hints->clock - 1;
    if (!key_fits(substr_of(hints->field)) || !json_find_path(object, field.name, &field.value))
        return candidate;
    candidate = candidate_in_field(&field, hints);
    candidate.format.container = IN_JSON;
    memcpy(candidate.format.key, field.name.begin, substr_size(field.name));
    if (hints->clock && candidate.format.separator)
        snprintf(candidate.format.clock_key, MAX_KEY_BYTES, "%s", hints->clock);
    return candidate;
}

struct stamp_candidate candidate_in_object(struct substr object, const struct log_hints *hints)
{
    struct stamp_candidate candidate = candidate_in_pairs(object, true, hints);

    if (candidate.weight || candidate.too_deep || !hints->field || !strchr(hints->field, '.'))
        return candidate;
    return candidate_at_path(object, hints);
}
