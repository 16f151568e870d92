/* Where a file keeps its stamps and how it spells them, and the reading of a line by that. */
#pragma once

#include "client/sortctl/logs/stamp.h"
#include "client/sortctl/logs/words.h"

#define SHAPE_KEY_BYTES 128

enum container {
    IN_TEXT,     /* at a position */
    IN_ANYWHERE, /* wherever --format fits */
    IN_COLUMN,   /* in a word that is counted from the start */
    IN_JSON,
    IN_LOGFMT,
    IN_CSV,
};

struct shape {
    enum container container;
    const struct layout *layout;
    bool month_first;

    /* Text */
    struct position position;
    bool indented;
    bool levelled; /* a level comes first, so a line that starts with prose has no stamp */
    size_t offset; /* of a typical stamp; where a prefix is aligned right, it is that of all */

    /* JSON and logfmt */
    char key[SHAPE_KEY_BYTES];
    bool prefixed; /* something else comes first on the line */

    /* Columns and CSV */
    size_t column; /* from 1 */
    char delimiter;
    char joint; /* if the stamp goes on in the next field, what to put between the two */
};

struct line {
    const char *next;
    bool stamped; /* though the stamp may be impossible */
    struct stamp stamp;

    bool too_deep;
    bool stray_quote; /* it was taken to end at its newline */
    bool open_quote;  /* more text might close that quote */
};

/* Reads the line, or CSV row, at the start of text. */
void shape_read(const struct shape *shape, struct span text, struct line *line);

/* A field's value, with its escapes undone, as text that stamp_read() can take. */
struct value {
    struct span origin;
    size_t size;
    char text[320];
};

void value_init(struct value *value, struct span origin);

/* Adds another field. */
void value_append(struct value *value, char joint, struct span origin);

/* Reads the stamp that a value starts with, or that --format finds in it. */
bool value_read(const struct value *value, const struct layout *layout, bool month_first,
                struct stamp *stamp);

/* Word number column of a line, from 1, from its first letter or digit on; or NULL. */
const char *shape_find_column(const char *line, size_t column);

/* For --explain. The caller frees it. */
char *shape_describe(const struct shape *shape);
