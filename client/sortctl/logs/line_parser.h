/* Finds the timestamp in one line of a log whose format is known. Any thread may call these. */
#pragma once

#include "client/sortctl/logs/field.h"
#include "client/sortctl/logs/log_format.h"

struct log_line {
    const char *next;
    bool stamped; /* it has a stamp, which may be an impossible date */
    struct timestamp stamp;

    bool displaced;  /* it has a stamp in a place that does not count, but may be a record */
    bool unreadable; /* it has one of another layout, whose day could be its month */
    bool too_deep;
    bool stray_quote; /* it has an unclosed quote, and was ended at its newline */
    bool unfinished;  /* more text might close that quote, or its JSON object */
    bool joined;      /* it has a second JSON object */
};

/* Reads the line, CSV row or JSON object at the start of text. */
void parse_log_line(const struct log_format *format, struct substr text, struct log_line *line);

/* Whether a stamp reads like a part of a message. word_before is the letters of that word. */
bool stamp_is_in_message(struct word_position position, struct substr word_before, const char *end);

/* Column number column of a line, from 1, from its first letter or digit on; or NULL. */
const char *find_log_column(const char *line, size_t column);

/* Joins the date in one column to the clock in another. False if either column is missing. */
bool join_log_columns(const char *line, size_t column, size_t clock_column,
                      struct field_value *value);
