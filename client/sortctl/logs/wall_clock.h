/*
 * Turns a source's wall-clock times into instants. The repeated hour of autumn depends on the
 * records before, so the times must be given as they were written, oldest first.
 */
#pragma once

#include "client/sortctl/logs/zone.h"

struct wall_clock {
    struct time_zone *zone;

    /* The last repeated hour that was met. */
    int64_t fold_s;
    int64_t fold_previous_ns;
    bool fold_repeating;
};

/* Changes a stamp's ns into its instant. False if its abbreviation is not one of the zone's. */
bool wall_clock_to_instant(struct wall_clock *wall_clock, designator zone, int64_t *ns);
