/* What one line, or one field, would say about its file if it were the only one. */
#pragma once

#include "client/sortctl/logs/detect.h"

/* How sure a sign it is. A date that is part of a message gets less than the stamp of a record. */
enum weight {
    WEIGHT_NONE = 0,
    WEIGHT_SLIGHT = 1,
    WEIGHT_FAIR = 4,
    WEIGHT_GOOD = 6,
    WEIGHT_FULL = 8,
    WEIGHT_NAMED = 9, /* in a field that loggers use for the time */
};

struct guess {
    enum weight weight;
    struct shape shape;
    bool clock_apart; /* the joint is to the field's clock, not to its next */
    bool too_deep;
};

struct guess guess_line(const char *line, const struct hints *hints);

struct field {
    struct span name; /* may be empty */
    struct span value;
    struct span next;  /* the value after it, which may be its clock */
    struct span clock; /* or else this, the one clock among the fields; may be empty */
    bool first;
    bool clock_nearby; /* so a date alone is not the whole stamp */
};

/* Sets just the layout of the shape, and its joint. */
struct guess guess_field(const struct field *field, const struct hints *hints);

/* Whether this is the name in --field, or without one, a usual name for the time. */
bool guess_is_wanted(struct span name, const struct hints *hints);

/* Whether this is the CLOCK in --field, or without one, a time of day that a date could go with. */
bool guess_is_clock(struct span name, struct span value, const struct hints *hints);
