#include "client/sortctl/io/heading.h"

#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/escape.h"
#include "client/sortctl/io/row.h"

void heading_init(struct heading *heading, const struct text *text, const struct text_file *file,
                  struct span lines)
{
    size_t mark_bytes = file->begin - file->mark;

    *heading = (struct heading){file->name, .size_bytes = mark_bytes + span_size(lines)};
    heading->bytes = allocate(heading->size_bytes, 1);
    heading->lines =
        (struct span){heading->bytes + mark_bytes, heading->bytes + heading->size_bytes};
    memcpy(heading->bytes, text->bytes.data + file->mark, mark_bytes);
    memcpy(heading->bytes + mark_bytes, lines.begin, span_size(lines));
}

void heading_deinit(struct heading *heading)
{
    free(heading->bytes);
}

/* Consumes a line, and returns it without its end or the blanks around it. */
static struct span take_line(struct span *lines)
{
    struct span line = {lines->begin, lines->begin};

    if (span_size(*lines)) {
        line.end = rawmemchr(line.begin, '\n');
        lines->begin = line.end + 1;
    }
    return trim_blanks(line);
}

void heading_check(const struct heading *heading, const struct text *text,
                   const struct text_file *file, struct span lines)
{
    struct span first = heading->lines;

    while (span_size(first) || span_size(lines)) {
        struct span wanted = take_line(&first);
        struct span found = take_line(&lines);

        if (span_size(found) != span_size(wanted) ||
            memcmp(found.begin, wanted.begin, span_size(found)) != 0)
            die(EXIT_REFUSED, "%s:%zu: the header %s differs from %s in %s", file->name,
                text_line_number(text, file, found.begin), quote(found).text, quote(wanted).text,
                heading->file_name);
    }
}
