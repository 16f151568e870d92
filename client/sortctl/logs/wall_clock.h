/*
 * Turns a source's wall-clock times into instants. The repeated hour of autumn depends on the
 * records before, so the times must be given as they come in the file.
 */
#pragma once

#include "client/sortctl/logs/zone.h"

struct wall_clock {
    struct time_zone *zone;
    bool newest_first; /* so a repeated hour is met in its second pass */

    /* The last repeated hour that was met. */
    int64_t fold_s;
    int64_t fold_length_ns;
    int64_t fold_previous_ns;
    bool has_stepped; /* from the pass that was met first to the other */
    bool is_in_fold;  /* the last time without a zone was in it */
};

/* Changes a stamp's ns into its instant. False if its abbreviation is not one of the zone's. */
bool wall_clock_to_instant(struct wall_clock *wall_clock, designator zone, int64_t *ns);
