/* Works out the UTC offset of stamps that do not state it. */
#include "client/sortctl/logs/wall_clock.h"

#include "client/sortctl/logs/calendar.h"

/* A longer step back within the repeated hour is the clocks' own. */
#define FOLD_STEP_NS (600 * SECOND_NS)

static int local_offset_s(struct wall_clock *wall_clock, int64_t ns)
{
    struct zone_offsets offsets = zone_find(wall_clock->zone, floor_divide(ns, SECOND_NS));

    wall_clock->is_in_fold = offsets.earlier_s != offsets.later_s;
    if (!wall_clock->is_in_fold)
        return offsets.earlier_s;
    if (wall_clock->fold_s != offsets.change_s)
        wall_clock->has_stepped = false;
    else if ((wall_clock->fold_previous_ns - ns) * (wall_clock->newest_first ? -1 : 1) >
             FOLD_STEP_NS)
        wall_clock->has_stepped = true;
    wall_clock->fold_s = offsets.change_s;
    wall_clock->fold_length_ns = (offsets.earlier_s - offsets.later_s) * SECOND_NS;
    wall_clock->fold_previous_ns = ns;
    return wall_clock->has_stepped != wall_clock->newest_first ? offsets.later_s
                                                               : offsets.earlier_s;
}

bool wall_clock_to_instant(struct wall_clock *wall_clock, designator zone, int64_t *ns)
{
    int offset_s;

    if (zone == DESIGNATOR_APPLIED || *ns == INT64_MIN || *ns == INT64_MAX)
        return true;
    if (zone == DESIGNATOR_NONE)
        offset_s = local_offset_s(wall_clock, *ns);
    else if (designator_is_offset(zone))
        offset_s = designator_offset_s(zone);
    else if (!zone_find_abbreviation(wall_clock->zone, floor_divide(*ns, SECOND_NS), zone,
                                     &offset_s))
        return false;
    *ns = clamp_ns(*ns - (__int128)offset_s * SECOND_NS);
    return true;
}
