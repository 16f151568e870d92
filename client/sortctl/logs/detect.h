/* Finds a file's shape and its headers from its first lines. Any thread may; nothing dies. */
#pragma once

#include "client/sortctl/logs/shape.h"

/* The first stamp must be among so many lines. */
#define DETECT_MAX_LINES 100000

/* What the options say about a file. Any of it may be unset. */
struct hints {
    const struct layout *format;
    const char *field; /* as typed */
    size_t column;     /* if the field is a number, or its date is */
    const char *clock; /* the field's end, if that may be DATE+CLOCK */
    size_t clock_column;
    bool anywhere; /* --field any, which leaves the field unset */
};

struct detection {
    enum {
        DETECTED,
        DETECTED_NOTHING,
        DETECTED_SPREAD_JSON, /* one value on many lines, or many values on one */
        DETECTED_DEEP_JSON,
    } verdict;
    const char *fault; /* the line that the verdict is about */

    struct shape shape;
    bool utc;             /* its format says so */
    struct span comments; /* its leading # lines, and a table's title */
    struct span header;   /* a table's names, which follow those */
};

/* The text is whole lines, or empty. */
struct detection detect(struct span text, const struct hints *given);
