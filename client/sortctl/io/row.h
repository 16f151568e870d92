/*
 * Iterates over the cells of one row of a table. They are split at runs of blanks, or at a
 * delimiter with RFC 4180 quoting, where a row can span lines. A quote is special only at the start
 * of a cell.
 *
 * Most programs that write tabs quote nothing, but spreadsheets do. So between tabs, a quote that
 * is not closed on its line is an ordinary byte if that line and the next look like whole rows.
 */
#pragma once

#include "client/sortctl/base/util.h"

struct table_row {
    const char *at;       /* the next cell, or NULL after the last */
    const char *line_end; /* the newline of the line that it has reached */
    const char *limit;
    const char *bad_quote; /* an opening quote with no proper end, which ends the row */
    bool open_quote;       /* the bad quote is still open at the end of the text */
    char delimiter;        /* 0 for blanks */

    /* The last cell as text: all that lies between its quotes, or else between its delimiters. */
    struct substr text;
    bool quoted; /* so a quote in the text is doubled */

    /* For the rule about tabs. The caller may set these after row_start(). */
    size_t width;      /* how many cells a whole row has; 0 turns the rule off */
    bool more_to_come; /* the file goes on past the limit */
    const char *line;  /* the start of the line that it has reached */
};

/* The row at the start of text, which ends in a newline. Empty text has no cells. */
struct table_row row_start(struct substr text, char delimiter);

/*
 * The same for a header or a table's first row. Its first line is the measure of a whole row,
 * unless the next row shows that a quoted cell cut that line short.
 */
struct table_row row_start_first(struct substr text, char delimiter);

/* Skips the other cells, and returns how many they were. */
size_t row_count(struct table_row *row);

/* The next cell, without blanks or quotes around it. False if there is none. */
bool row_next(struct table_row *row, struct substr *cell);

/* Moves on by count cells, and gives the last of them. False if there are fewer. */
bool row_advance(struct table_row *row, size_t count, struct substr *cell);

/* Skips the other cells, and returns where the next row starts. */
const char *row_finish(struct table_row *row);

/* Whether a row that has just been started has nothing in it, not even a delimiter. */
bool row_is_blank(const struct table_row *row);

struct substr trim_blanks(struct substr text);
