#include "client/sortctl/logs/shape.h"

#include <stdlib.h>

#include "client/sortctl/base/memory.h"
#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/fields.h"
#include "client/sortctl/logs/plain.h"

void shape_read(const struct shape *shape, struct span text, struct line *line)
{
    const char *begin = is_alphanumeric(*text.begin) ? text.begin : words_skip_preamble(text.begin);
    const char *end = rawmemchr(begin, '\n');

    *line = (struct line){.next = end + 1};
    if (shape->container == IN_TEXT)
        plain_read(shape, begin, line);
    else if (shape->container == IN_ANYWHERE)
        line->stamped = stamp_search(shape->layout, text.begin, &line->stamp);
    else if (shape->container == IN_COLUMN)
        line->stamped = fields_read_column(shape, begin, &line->stamp);
    else if (shape->container == IN_CSV)
        fields_read_row(shape, (struct span){begin, text.end}, line);
    else
        fields_read_pairs(shape, (struct span){begin, end}, line);
}

static char *describe_place(const struct shape *shape)
{
    const char *pairs = shape->container == IN_JSON ? "JSON" : "logfmt";
    const char *table = shape->container == IN_CSV ? "CSV " : "";

    switch (shape->container) {
    case IN_TEXT:
        if (shape->reach == REACH_ANY)
            return allocate_string("in any word");
        return allocate_string("in word %u", shape->position.words + 1);
    case IN_ANYWHERE:
        return allocate_string("anywhere in the line");
    case IN_JSON:
    case IN_LOGFMT:
        if (shape->joint)
            return allocate_string("in %s keys %s and %s", pairs, shape->key, shape->clock_key);
        return allocate_string("in %s key %s", pairs, shape->key);
    default:
        if (shape->joint)
            return allocate_string("in %scolumns %zu and %zu", table, shape->column,
                                   shape->clock_column);
        return allocate_string("in %scolumn %zu", table, shape->column);
    }
}

char *shape_describe(const struct shape *shape)
{
    char *place = describe_place(shape);
    const char *order = "";

    if (shape->layout->traits & LAYOUT_EITHER_ORDER)
        order = shape->month_first ? " (month first)" : " (day first)";

    char *description = allocate_string("%s%s, %s", shape->layout->name, order, place);

    free(place);
    return description;
}
