/*
 * Iterates over the keys and values of one line: the top level of a JSON object, or logfmt. It
 * checks no more than it must to tell them from what is quoted or nested. The line ends in a
 * newline.
 */
#pragma once

#include "client/sortctl/base/util.h"

#define MAX_JSON_DEPTH 1000

struct key_values {
    const char *at;
    const char *line_end;
    bool json;
    bool too_deep; /* iteration stopped at MAX_JSON_DEPTH */

    /* Without their quotes, but still escaped. */
    struct substr key;
    struct substr value;
};

/* For JSON, the line starts at its opening brace, and may be several lines. */
static inline struct key_values key_values_start(struct substr line, bool json)
{
    return (struct key_values){.at = line.begin + json, .line_end = line.end, .json = json};
}

bool key_values_next(struct key_values *pairs);

/* Moves on to the next pair with this key, in any case. */
bool key_values_seek(struct key_values *pairs, struct substr key);

/* The value at a path such as a.b.c in a JSON object. A key with dots in it comes first. */
bool json_find_path(struct substr object, struct substr path, struct substr *value);

/* The first byte that is not white space, or the end. */
const char *json_skip_space(struct substr text);

/* Whether a line that starts an object stops where one that is pretty-printed would. */
bool json_goes_on(struct substr line);

/*
 * The end of the last line of the object that starts the text. A line that starts with a brace
 * ends one that was cut short. NULL if the text ends first.
 */
const char *json_object_end(struct substr text);

/* Whether another object follows the one that starts the line. */
bool json_has_second_object(struct substr line);

/* Whether the text starts with a logfmt key and its equals sign. */
bool starts_with_logfmt_key(const char *at);
