/*
 * The table of timestamp layouts, which are the ways to spell a time. A pattern has strptime's %Y
 * %y %m %b %d %j %a %H %M %S %p %s and %z, %f for a fraction and %L for milliseconds. A blank
 * matches a run of blanks, and a zone may always follow. The table's patterns also use:
 *
 *     %/  one of - / .                      %~  a clock, with all that %. allows
 *     %-  one of - / . , or blanks          %.  perhaps a fraction, and AM or PM
 *     %_  what joins a date to a clock      %?  perhaps a weekday
 *     %!  klog's level letter               %^  perhaps a zone
 *     %#  no IPv6 address starts here       %$  no clock follows
 *     %:  a clock with colons and seconds   %+  perhaps 3, 6 or 9 digits of a fraction
 *     %&  perhaps AM or PM                  %;  perhaps seconds, and all that %. allows
 *     %@  the digits of a TAI64N label      %o  st, nd, rd or th
 *     %=  an offset as a count of minutes
 */
#pragma once

#include "client/sortctl/base/util.h"

enum layout_trait {
    LAYOUT_YEARLESS = 1 << 0,
    LAYOUT_AMBIGUOUS_DATE = 1 << 1, /* %d and %m may be the other way round */
    LAYOUT_SHORT_YEAR = 1 << 2,     /* the year's two digits could be taken for a day */
    LAYOUT_PADDED = 1 << 3,         /* every number has all its digits */
    LAYOUT_PLAUSIBLE_YEAR = 1 << 4, /* an implausible year means that it is not a stamp */
    LAYOUT_NINE_DIGITS = 1 << 5,    /* an epoch has nine digits or more */
    LAYOUT_EPOCH = 1 << 6,
    LAYOUT_DATE_ONLY = 1 << 7,
    LAYOUT_WEAK = 1 << 8,      /* it is a stamp only where nothing else on the line is */
    LAYOUT_FIELD = 1 << 9,     /* it is a stamp only in a field that is known to hold one */
    LAYOUT_ANY_WORD = 1 << 10, /* in brackets, any number of words may come before it */
    LAYOUT_RFC_3339 = 1 << 11,
    LAYOUT_FROM_OPTION = 1 << 12, /* by --format */
    LAYOUT_SLOW_LOG = 1 << 13,    /* MySQL's, whose other lines are SQL with any dates in it */
    LAYOUT_DATELESS = 1 << 14,    /* a time of day alone; such a layout is yearless too */
    LAYOUT_BARE_NUMBER = 1 << 15, /* nothing but digits, as an order's number is */
    LAYOUT_VALID = 1 << 16,       /* an impossible date means that it is not a stamp */
};

/* A layout with any of these cannot be read on its own, but only as the layout of a whole file. */
#define LAYOUT_NEEDS_CONTEXT (LAYOUT_YEARLESS | LAYOUT_AMBIGUOUS_DATE | LAYOUT_FIELD)

struct stamp_layout {
    const char *name;
    const char *pattern;
    unsigned traits;
};

/* Where several layouts match, the earliest row wins. */
extern const struct stamp_layout layouts[];
extern const size_t layout_count;

/* The layout of a line that opens an entry of MySQL's slow log, or NULL. */
const struct stamp_layout *layout_of_slow_log(const char *line);

/* Detection accepts only plausible epochs. Once one is found, the file may have any others. */
const struct stamp_layout *layout_for_rest_of_file(const struct stamp_layout *layout,
                                                   bool in_field);

/* Where a field is known to hold a stamp, a date such as 9999-12-31 is one too. */
static inline struct stamp_layout layout_with_any_year(const struct stamp_layout *layout)
{
    struct stamp_layout copy = *layout;

    if (!(copy.traits & LAYOUT_BARE_NUMBER))
        copy.traits &= ~(unsigned)LAYOUT_PLAUSIBLE_YEAR;
    return copy;
}

/* The layout for --format, which is freed with free(). A bad pattern is a usage error. */
struct stamp_layout *layout_new(const char *format);
