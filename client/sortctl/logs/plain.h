/* Reads the stamp of a line of plain text, from after its preamble up to line->next. */
#pragma once

#include "client/sortctl/logs/ascii.h"
#include "client/sortctl/logs/shape.h"

/* For plain_read(). */
void plain_read_prefixed(const struct shape *shape, const char *text, struct line *line);

static inline void plain_read(const struct shape *shape, const char *text, struct line *line)
{
    line->stamped =
        !shape->position.lead &&
        shape_read_whole(shape, shape->indented ? skip_spaces(text) : text, &line->stamp);
    if (!line->stamped)
        plain_read_prefixed(shape, text, line);
}
