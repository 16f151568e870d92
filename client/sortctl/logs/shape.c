#include "client/sortctl/logs/shape.h"

#include <stdlib.h>

#include "client/sortctl/base/memory.h"
#include "client/sortctl/io/row.h"
#include "client/sortctl/io/text.h"
#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/pairs.h"

static bool read_whole(const struct shape *shape, const char *at, struct stamp *stamp)
{
    return stamp_read(shape->layout, shape->month_first, at, stamp) && words_is_whole(stamp->text);
}

/* The leftmost match that is no piece of a longer number, and a possible one if there is any. */
static bool search(const struct layout *layout, const char *text, struct stamp *stamp)
{
    bool found = false;

    for (const char *at = text; *at != '\n'; at = is_digit(*at) ? skip_digits(at) : at + 1) {
        struct stamp next;

        if ((*at == '-' && at > text && is_alphanumeric(at[-1]) && *layout->pattern != '-') ||
            !stamp_read(layout, false, at, &next) ||
            (is_digit(next.text.end[-1]) && is_digit(*next.text.end)))
            continue;
        if (!found || !next.impossible)
            *stamp = next;
        found = true;
        if (!next.impossible)
            break;
    }
    return found;
}

static bool has_prefix_of(const struct shape *shape, const char *line, const char *stamp)
{
    if (is_space(*line) && !shape->indented && (size_t)(stamp - line) != shape->offset &&
        !(shape->levelled && words_has_level(line)))
        return false;
    return !shape->levelled || words_has_capitals(line) || words_has_level(line);
}

static bool read_in_text(const struct shape *shape, const char *line, struct stamp *stamp)
{
    struct position wanted = shape->position;

    if (!wanted.lead)
        return read_whole(shape, shape->indented ? skip_spaces(line) : line, stamp);

    bool roams = shape->layout->traits & LAYOUT_ROAMING && wanted.lead == '[' && wanted.words;
    struct words words = words_start(line);

    while (words_next(&words) && (roams || words.position.words <= wanted.words)) {
        if (words.position.lead == wanted.lead && (roams || words.position.words == wanted.words) &&
            read_whole(shape, words.at, stamp))
            return has_prefix_of(shape, line, words.at);
    }
    return false;
}

const char *shape_find_column(const char *line, size_t column)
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

static bool read_in_column(const struct shape *shape, const char *line, struct stamp *stamp)
{
    const char *at = shape_find_column(line, shape->column);

    if (!at || !(shape->layout->traits & LAYOUT_GIVEN))
        return at && read_whole(shape, at, stamp);

    /* A pattern may start with the marks before the first letter or digit. */
    while (at > line && !is_space(at[-1]))
        at--;
    for (; !is_space(*at) && *at != '\n'; at = is_digit(*at) ? skip_digits(at) : at + 1) {
        if (stamp_read(shape->layout, false, at, stamp))
            return true;
    }
    return false;
}

/* JSON's writers escape some marks that stamps have, as "\/" and "\u002B". */
static void value_copy(struct value *value, struct span from)
{
    const size_t room = sizeof value->text - TEXT_SLACK_BYTES - 2;

    while (from.begin < from.end && value->size < room) {
        char byte = *from.begin++;

        if (byte == '\\' && span_size(from) >= 5 && memcmp(from.begin, "u00", 3) == 0) {
            byte = (char)strtol((char[]){from.begin[3], from.begin[4], '\0'}, NULL, 16);
            from.begin += 5;
        } else if (byte == '\\' && span_size(from) && *from.begin == '/') {
            byte = *from.begin++;
        }
        value->text[value->size++] = byte;
    }
    memset(value->text + value->size, '\n', TEXT_SLACK_BYTES + 1);
}

void value_init(struct value *value, struct span origin)
{
    value->origin = trim_blanks(origin);
    value->size = 0;
    value_copy(value, value->origin);
}

void value_append(struct value *value, char joint, struct span origin)
{
    value->text[value->size++] = joint;
    value->origin.end = origin.end;
    value_copy(value, origin);
}

bool value_read(const struct value *value, const struct layout *layout, bool month_first,
                struct stamp *stamp)
{
    if (layout->traits & LAYOUT_GIVEN)
        return search(layout, value->text, stamp);
    if (!stamp_read(layout, month_first, value->text + (*value->text == '['), stamp))
        return false;

    /* Either is also how a fuller stamp starts. */
    if (layout->traits & (LAYOUT_EPOCH | LAYOUT_DATE_ONLY))
        return *stamp->text.end == '\n';
    return words_is_whole(stamp->text);
}

/* A field is known to hold a stamp, so any spelling will do that leaves nothing open. */
static bool read_in_field(const struct shape *shape, const struct value *value, struct stamp *stamp)
{
    const unsigned open = LAYOUT_YEARLESS | LAYOUT_EITHER_ORDER | LAYOUT_FIELD;
    bool found = value_read(value, shape->layout, shape->month_first, stamp);
    size_t others = shape->layout->traits & (LAYOUT_GIVEN | LAYOUT_YEARLESS) ? 0 : layout_count;

    for (size_t i = 0; i < others && !found; i++)
        found = !(layouts[i].traits & open) && value_read(value, &layouts[i], false, stamp);
    stamp->text = value->origin;
    return found;
}

static void read_in_pairs(const struct shape *shape, struct span text, struct line *line)
{
    bool json = shape->container == IN_JSON;

    if (json && shape->prefixed)
        text.begin = memchr(text.begin, '{', span_size(text));
    else if (json)
        text.begin = skip_spaces(text.begin);
    if (json ? !text.begin || *text.begin != '{' : !shape->prefixed && !pairs_is_key(text.begin))
        return;

    struct pairs pairs = pairs_start(text, json);
    size_t key_size = strlen(shape->key);
    struct value value;

    while (!line->stamped && pairs_next(&pairs)) {
        if (span_size(pairs.key) != key_size ||
            strncasecmp(pairs.key.begin, shape->key, key_size) != 0)
            continue;
        value_init(&value, pairs.value);
        if (shape->joint && pairs_next(&pairs))
            value_append(&value, shape->joint, pairs.value);
        line->stamped = read_in_field(shape, &value, &line->stamp);
    }
    line->too_deep = pairs.too_deep;
}

static void read_in_csv(const struct shape *shape, struct span text, struct line *line)
{
    struct row row = row_start(text, shape->delimiter);
    struct span cell = {text.begin, text.begin};
    struct value value;
    size_t column = 0;

    while (column < shape->column && row_next(&row, &cell))
        column++;
    if (column == shape->column) {
        value_init(&value, cell);
        if (shape->joint && row_next(&row, &cell))
            value_append(&value, shape->joint, cell);
        line->stamped = read_in_field(shape, &value, &line->stamp);
    }
    line->next = row_finish(&row);
    line->stray_quote = row.bad_quote;
    line->open_quote = row.open_quote;
}

void shape_read(const struct shape *shape, struct span text, struct line *line)
{
    const char *begin = is_alphanumeric(*text.begin) ? text.begin : words_skip_preamble(text.begin);
    const char *end = rawmemchr(begin, '\n');

    *line = (struct line){.next = end + 1};
    if (shape->container == IN_TEXT)
        line->stamped = read_in_text(shape, begin, &line->stamp);
    else if (shape->container == IN_ANYWHERE)
        line->stamped = search(shape->layout, text.begin, &line->stamp);
    else if (shape->container == IN_COLUMN)
        line->stamped = read_in_column(shape, begin, &line->stamp);
    else if (shape->container == IN_CSV)
        read_in_csv(shape, (struct span){begin, text.end}, line);
    else
        read_in_pairs(shape, (struct span){begin, end}, line);
}

char *shape_describe(const struct shape *shape)
{
    const char *name = shape->layout->name;
    const char *order = "";

    if (shape->layout->traits & LAYOUT_EITHER_ORDER)
        order = shape->month_first ? " (month first)" : " (day first)";

    switch (shape->container) {
    case IN_TEXT:
        return allocate_string("%s%s, in word %u", name, order, shape->position.words + 1);
    case IN_ANYWHERE:
        return allocate_string("%s, anywhere in the line", name);
    case IN_JSON:
    case IN_LOGFMT:
        return allocate_string("%s%s, in %s key %s", name, order,
                               shape->container == IN_JSON ? "JSON" : "logfmt", shape->key);
    default:
        return allocate_string("%s%s, in %scolumn %zu", name, order,
                               shape->container == IN_CSV ? "CSV " : "", shape->column);
    }
}
