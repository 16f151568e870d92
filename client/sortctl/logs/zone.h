/*
 * The rules of a time zone. They are cached a day at a time, so that a stamp costs one
 * table look-up. One thread at a time. A look-up changes $TZ, so get the local zone first.
 */
#pragma once

#include "client/sortctl/logs/zone_designator.h"

struct time_zone;

/* Loads a zone once, for the life of the process. NULL is the local zone. Dies if it is unknown. */
struct time_zone *zone_get(const char *name);

const char *zone_name(const struct time_zone *zone);

/* The offsets around a wall-clock time. They differ only in an hour that is repeated. */
struct zone_offsets {
    int earlier_s;
    int later_s;
    int64_t change_s; /* when the clocks went back */
};

/* In an hour that is skipped, both are the offset from before it. */
struct zone_offsets zone_find(struct time_zone *zone, int64_t wall_s);

/* What the abbreviation means in this zone, around then. False if the zone did not use it. */
bool zone_find_abbreviation(struct time_zone *zone, int64_t wall_s, designator abbreviation,
                            int *offset_s);
