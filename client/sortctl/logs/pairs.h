/*
 * Walks the keys and values of one line: the top level of a JSON object, or logfmt. It checks no
 * more than it must to tell them from what is quoted or nested. The line ends in a newline.
 */
#pragma once

#include "client/sortctl/base/util.h"

#define JSON_MAX_DEPTH 1000

struct pairs {
    const char *at;
    const char *line_end;
    bool json;
    bool too_deep; /* that is why the walk stopped */

    /* Without their quotes, but still escaped. */
    struct span key;
    struct span value;
};

/* The line of a JSON walk starts at its brace. */
static inline struct pairs pairs_start(struct span line, bool json)
{
    return (struct pairs){.at = line.begin + json, .line_end = line.end, .json = json};
}

bool pairs_next(struct pairs *pairs);

/* Whether the text starts with a logfmt key and its equals sign. */
bool pairs_is_key(const char *at);
