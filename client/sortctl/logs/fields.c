#include "client/sortctl/logs/fields.h"

#include "client/sortctl/io/row.h"
#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/names.h"
#include "client/sortctl/logs/pairs.h"

#define LEAST_EPOCH_DIGITS 9

/* A field is known to hold a stamp, so any spelling will do that leaves nothing open. */
static bool read_value(const struct shape *shape, const struct value *value, unsigned barred,
                       struct stamp *stamp)
{
    const unsigned open = LAYOUT_YEARLESS | LAYOUT_EITHER_ORDER | LAYOUT_FIELD;
    unsigned traits = shape->layout->traits;
    bool found = !(traits & barred) && value_read(value, shape->layout, shape->month_first, stamp);
    size_t others = traits & (LAYOUT_GIVEN | LAYOUT_YEARLESS) ? 0 : layout_count;

    for (size_t i = 0; i < others && !found; i++)
        found =
            !(layouts[i].traits & (open | barred)) && value_read(value, &layouts[i], false, stamp);
    stamp->text = value->origin;
    return found;
}

static bool seek_key(struct pairs *pairs, const char *key)
{
    size_t key_size = strlen(key);

    while (pairs_next(pairs)) {
        if (span_size(pairs->key) == key_size && strncasecmp(pairs->key.begin, key, key_size) == 0)
            return true;
    }
    return false;
}

static bool may_be_stamp(const struct pairs *pairs)
{
    return has_clock(pairs->value) ||
           (skip_digits(pairs->value.begin) - pairs->value.begin >= LEAST_EPOCH_DIGITS &&
            names_speaks_of_time(pairs->key));
}

/* In a record without the file's key, a usual one will do. Any other may be part of the message. */
static void read_other_keys(const struct shape *shape, struct pairs pairs, struct line *line)
{
    struct value value;
    struct stamp stamp;

    while (!line->stamped && pairs_next(&pairs)) {
        bool usual = names_is_usual(pairs.key);

        if (!usual && (line->displaced || !may_be_stamp(&pairs)))
            continue;
        value_init_field(&value, pairs.value);
        if (!read_value(shape, &value, LAYOUT_WEAK, &stamp))
            continue;
        line->stamp = stamp;
        line->stamped = usual;
        line->displaced = !usual;
    }
    if (line->displaced && shape->reach == REACH_ANY) {
        line->stamped = true;
        line->displaced = false;
    }
}

void fields_read_pairs(const struct shape *shape, struct span text, struct line *line)
{
    bool json = shape->container == IN_JSON;
    bool like_record = json ? !is_space(*text.begin) : pairs_is_key(text.begin);

    if (json && shape->prefixed)
        text.begin = memchr(text.begin, '{', span_size(text));
    else if (json)
        text.begin = skip_spaces(text.begin);
    if (json ? !text.begin || *text.begin != '{' : !shape->prefixed && !like_record)
        return;

    const struct pairs start = pairs_start(text, json);
    struct pairs pairs = start;
    struct value value;

    while (!line->stamped && seek_key(&pairs, shape->key)) {
        struct pairs clock = start;

        value_init_field(&value, pairs.value);
        if (shape->joint && seek_key(&clock, shape->clock_key))
            value_append(&value, shape->joint, clock.value);
        line->stamped = read_value(shape, &value, 0, &line->stamp);
    }
    line->too_deep = pairs.too_deep;
    if (!line->stamped && (shape->reach == REACH_ALIKE ? like_record : shape->reach == REACH_ANY))
        read_other_keys(shape, start, line);
}

void fields_read_row(const struct shape *shape, struct span text, struct line *line)
{
    size_t last = MAX(shape->column, shape->clock_column);
    struct row row = row_start(text, shape->delimiter);
    struct span date = {0};
    struct span clock = {0};
    struct span cell;
    struct value value;

    for (size_t column = 1; column <= last && row_next(&row, &cell); column++) {
        if (column == shape->column)
            date = cell;
        else if (column == shape->clock_column)
            clock = cell;
    }
    if (date.begin) {
        value_init_field(&value, date);
        if (clock.begin)
            value_append(&value, shape->joint, clock);
        line->stamped = read_value(shape, &value, 0, &line->stamp);
    }
    line->next = row_finish(&row);
    line->stray_quote = row.bad_quote;
    line->open_quote = row.open_quote;
}

const char *fields_find_column(const char *line, size_t column)
{
    struct row row = row_start((struct span){line, NULL}, '\0');
    struct span word = {line, line};

    for (; column; column--) {
        if (!row_next(&row, &word))
            return NULL;
    }

    struct words words = words_start(word.begin);

    return words_next(&words) && words.at < word.end ? words.at : NULL;
}

bool fields_join_columns(const char *line, size_t column, size_t clock_column, struct value *value)
{
    const char *date = fields_find_column(line, column);
    const char *clock = fields_find_column(line, clock_column);

    if (!date || !clock)
        return false;

    const char *date_end = date + strcspn(date, " \t\n");

    while (!is_alphanumeric(date_end[-1]))
        date_end--;
    value_init(value, (struct span){date, date_end});

    /* AM or PM and a zone may follow the clock. */
    value_append(value, ' ', (struct span){clock, rawmemchr(clock, '\n')});
    return true;
}

bool fields_read_column(const struct shape *shape, const char *line, struct stamp *stamp)
{
    struct value value;

    if (shape->joint)
        return fields_join_columns(line, shape->column, shape->clock_column, &value) &&
               read_value(shape, &value, 0, stamp);

    const char *at = fields_find_column(line, shape->column);

    if (!at || !(shape->layout->traits & LAYOUT_GIVEN))
        return at && shape_read_whole(shape, at, stamp);

    /* A pattern may start with the marks before the first letter or digit. */
    while (at > line && !is_space(at[-1]))
        at--;
    for (; !is_space(*at) && *at != '\n'; at = is_digit(*at) ? skip_digits(at) : at + 1) {
        if (stamp_read(shape->layout, false, at, stamp))
            return true;
    }
    return false;
}
