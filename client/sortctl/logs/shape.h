/* Where a file keeps its stamps and how it spells them, and the reading of a line by that. */
#pragma once

#include "client/sortctl/logs/value.h"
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

/* Where else a line may have its stamp, if it has none in the file's place. */
enum reach {
    REACH_ALIKE, /* after the same kind of prefix, or under a usual key */
    REACH_NONE,  /* --field names the place */
    REACH_ANY,   /* --field any */
};

struct shape {
    enum container container;
    enum reach reach;
    const struct layout *layout;
    bool month_first;
    char joint; /* if the stamp goes on in a second field, what to put between the two */

    /* JSON and logfmt */
    char key[SHAPE_KEY_BYTES];
    char clock_key[SHAPE_KEY_BYTES]; /* of the second field */
    bool prefixed;                   /* something else comes first on the line */

    /* Text */
    bool indented;
    bool levelled; /* a level comes first, so a line that starts with prose has no stamp */
    struct position position;
    size_t leads;  /* how often the position's mark comes before the stamp */
    size_t offset; /* of a typical stamp; where a prefix is aligned right, it is that of all */

    /* Columns and CSV */
    size_t column;       /* from 1 */
    size_t clock_column; /* of the second field, or 0 */
    char delimiter;
};

struct line {
    const char *next;
    bool stamped; /* though the stamp may be impossible */
    struct stamp stamp;

    bool displaced; /* it has a stamp beyond the file's reach, and may well be a record */
    bool too_deep;
    bool stray_quote; /* it was taken to end at its newline */
    bool open_quote;  /* more text might close that quote */
};

/* Reads the line, or CSV row, at the start of text. */
void shape_read(const struct shape *shape, struct span text, struct line *line);

/* Reads a stamp that starts here, and is not the start of a longer word. */
static inline bool shape_read_whole(const struct shape *shape, const char *at, struct stamp *stamp)
{
    return stamp_read(shape->layout, shape->month_first, at, stamp) && words_is_whole(stamp->text);
}

/* For --explain. The caller frees it. */
char *shape_describe(const struct shape *shape);
