/*
 * Finds the name that `docker compose logs` and `kubectl logs --prefix` put before each line, which
 * says what container wrote it. Nothing here has state.
 */
#pragma once

#include "client/sortctl/logs/log_format.h"

struct line_origin {
    struct substr name; /* empty if the line has none */
    const char *rest;   /* what the container wrote */
};

/* Reads "api-1  | " or "[pod/api/app] ", in any colour. */
struct line_origin origin_read(const char *line);

/* Whether most of the first lines have an origin. */
bool origins_are_usual(struct substr text);

/*
 * A tag is a less distinct origin: one or two words such as "[api] ", "node1: " or stern's
 * "pod container ". It says which record a line joins, but not how the line is read. Returns an
 * empty span unless the line starts with this many such words.
 */
struct substr origin_read_tag(const char *line, unsigned words);

/* How many words the tags have that precede the stamps in most of the first records, or 0. */
unsigned origin_count_tag_words(struct substr text, const struct log_format *format);

/* The origin or the tag, whichever the file has. */
struct substr origin_name(const struct log_format *format, const char *line);
