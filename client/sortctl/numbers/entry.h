/* Reads one record of a number file: a line, or a row with quoted line breaks. Has no state. */
#pragma once

#include "client/lib/sortd.h"
#include "client/sortctl/numbers/decimal.h"

/* What the options say about the files. */
struct number_format {
    size_t column;           /* from 1; 0 for the whole line */
    const char *column_name; /* if set, the header decides the column */
    char delimiter;          /* 0 for blanks, and without a column */
    char point;
    size_t header_lines;
    sortd_key_type type; /* 0 for exact decimal order */
};

enum verdict {
    ENTRY_GOOD,
    ENTRY_BLANK,

    /* Faults */
    ENTRY_BAD_QUOTE,
    ENTRY_NO_COLUMN,
    ENTRY_NOT_NUMBER,
    ENTRY_NOT_OF_TYPE,
};

struct entry {
    struct span record; /* with its line end */
    struct span cell;   /* the number, or what is at fault */
    struct decimal decimal;
    uint64_t word;   /* with a type, the key; else the significand */
    bool open_quote; /* a bad quote that more text might close */
};

/* The record at the start of text, which ends in a newline. */
enum verdict entry_read(struct span text, const struct number_format *format, struct entry *entry);
