/*
 * Reads a timestamp by a pattern. The text ends in a newline, which nothing matches, and
 * TEXT_SLACK_BYTES past that can be read. Nothing here has state.
 */
#pragma once

#include "client/sortctl/logs/layouts.h"
#include "client/sortctl/logs/zone_designator.h"

/* A stamp without a year is read as in this one, which has a 29 February. */
#define PLACEHOLDER_YEAR 2000

/* What a date such as 04/03/2024 says about whether the day or the month comes first. */
enum date_evidence {
    DATE_NO_EVIDENCE,
    DATE_DAY_FIRST,
    DATE_MONTH_FIRST,
    DATE_AMBIGUOUS, /* it could be either of two days */
    DATE_EVIDENCE_COUNT,
};

/* The ways in which stamps of the ISO 8601 layout differ from one writer to another. */
enum stamp_spelling {
    SPELT_WITH_T = 1 << 0,
    SPELT_WITH_ZONE = 1 << 1,
    SPELT_WITH_FRACTION = 1 << 2,
};

struct timestamp {
    struct substr text;
    int64_t ns; /* the instant if the zone has been applied, else the wall-clock time */
    designator zone;
    bool impossible; /* it looks like a stamp, but there is no such day or time */
    uint8_t spelling;
    enum date_evidence evidence;
};

/* Whether the text starts with a stamp. month_first matters for a LAYOUT_AMBIGUOUS_DATE. */
bool timestamp_read(const struct stamp_layout *layout, bool month_first, const char *at,
                    struct timestamp *stamp);

/* Whether a number that gives this instant is more likely a time than a count or an ID. */
bool timestamp_is_likely_epoch(int64_t ns);

/* The leftmost match that is not part of a longer number. A valid date is preferred. */
bool timestamp_search(const struct stamp_layout *layout, const char *text, struct timestamp *stamp);
