/* Reads what names a stamp's zone: Z, UTC, GMT, an offset, or an abbreviation. Has no state. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "client/sortctl/base/util.h"

/* A zone designator, in two bytes, since one is kept for each record. */
typedef uint16_t designator;

enum {
    DESIGNATOR_APPLIED,      /* the time already is an instant */
    DESIGNATOR_NONE,         /* the stamp names no zone */
    DESIGNATOR_ABBREVIATION, /* plus its index */
    DESIGNATOR_UTC = 4096,   /* plus minutes east, which may be negative */
};

static inline bool designator_is_offset(designator zone)
{
    return zone >= DESIGNATOR_UTC / 2;
}

static inline int designator_offset_s(designator zone)
{
    return (zone - DESIGNATOR_UTC) * 60;
}

const char *designator_abbreviation(designator zone);

/*
 * Returns the end of the designator, or NULL if there is none. Blanks may come first. Unless one
 * is expected here, what could as well be the start of a message is left alone.
 */
const char *designator_read(const char *at, bool expected, designator *zone);

/* The same for a sign and three digits that count minutes, as Db2 and WMI write them. */
const char *designator_read_minutes(const char *at, designator *zone);

/* Skips a blank and an abbreviation that the tz database lacks, such as SGT, if they are there. */
const char *skip_unlisted_abbreviation(const char *at);

/* What may be the zone of a stamp with no designator, such as Europe/Berlin; or an empty span. */
struct substr find_unapplied_zone(struct substr stamp);
