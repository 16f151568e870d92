/*
 * Reads a timestamp by a pattern. The text ends in a newline, which nothing matches, and
 * TEXT_SLACK_BYTES past that can be read. Nothing here has state.
 */
#pragma once

#include "client/sortctl/logs/designator.h"
#include "client/sortctl/logs/layouts.h"

/* A stamp without a year is read as in this one, which has a 29 February. */
#define STAND_IN_YEAR 2000

/* What a date such as 04/03/2024 says about the order of day and month. */
enum proof {
    PROOF_NONE,
    PROOF_DAY_FIRST,
    PROOF_MONTH_FIRST,
    PROOF_NEEDED, /* it could be either of two days */
    PROOF_COUNT,
};

struct stamp {
    struct span text;
    int64_t ns; /* the instant if the zone is spent, else what the wall clock showed */
    designator zone;
    bool impossible; /* it is shaped like a stamp, but there is no such day or time */
    enum proof proof;
};

/* Whether the text starts with a stamp. month_first matters for a LAYOUT_EITHER_ORDER. */
bool stamp_read(const struct layout *layout, bool month_first, const char *at, struct stamp *stamp);

/* The leftmost match that is no piece of a longer number, and a possible one if there is any. */
bool stamp_search(const struct layout *layout, const char *text, struct stamp *stamp);
