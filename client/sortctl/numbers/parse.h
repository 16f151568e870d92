/* Parses the keys of one record: a line, or a row with quoted line breaks. Has no state. */
#pragma once

#include "client/lib/sortd.h"
#include "client/sortctl/numbers/decimal.h"

#define MAX_KEYS SORTD_MAX_COLUMNS

/* One -k or --by. */
struct table_key {
    size_t column;    /* from 1; 0 for the whole line */
    const char *name; /* if set, the header decides the column */
    bool is_text;
    bool descending;
};

/* What the options say about the files. */
struct number_format {
    struct table_key keys[MAX_KEYS];
    size_t key_count;  /* at least 1 */
    bool empty_is_nan; /* otherwise an empty cell comes after NaN */
    char delimiter;    /* 0 for blanks, and without a column */
    char point;
    size_t header_lines;
    sortd_key_type type; /* of every number; 0 for exact decimal order */
};

static inline bool format_has_columns(const struct number_format *format)
{
    return format->keys[0].column || format->keys[0].name;
}

/* Some lines of a file, which end in a newline, and what must be known to split them into rows. */
struct table_text {
    struct substr lines;
    size_t width;      /* the cells in the file's first row */
    bool more_to_come; /* the file goes on */
};

/* Where a cell lies in its record. */
struct cell_place {
    uint32_t offset;
    uint32_t size : 31;
    uint32_t has_quotes : 1; /* each of which is written twice */
};

/* A cell's value is a word and a scale. A text's scale says only whether it is empty. */
union cell_word {
    uint64_t bits;           /* with a type, the key; else a decimal's significand */
    struct cell_place place; /* of a text, or of a decimal whose scale is inexact */
};

/* No number is both. */
#define EMPTY_CELL_SCALE ((struct decimal_scale){.nan = true, .infinite = true})

static inline bool cell_is_empty(struct decimal_scale scale)
{
    return scale.nan && scale.infinite;
}

enum number_status {
    NUMBER_OK,
    NUMBER_BLANK,

    /* Errors */
    NUMBER_BAD_QUOTE,
    NUMBER_NO_COLUMN,
    NUMBER_INVALID,
    NUMBER_WRONG_TYPE,
};

struct number_record {
    struct substr record; /* with its line end */
    union cell_word words[MAX_KEYS];
    struct decimal_scale scales[MAX_KEYS];

    const struct table_key *key; /* the last that was read, or the one at fault */
    struct substr cell;          /* its cell, or what is at fault */
    bool open_quote;             /* a bad quote that more text might close */
};

/* The record at the start of the text. */
enum number_status number_record_parse(const struct table_text *text,
                                       const struct number_format *format,
                                       struct number_record *parsed);
