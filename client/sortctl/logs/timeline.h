/*
 * Turns a file's wall-clock times into instants. Years and the repeated hour of autumn depend on
 * the records before, so the times must be given in the file's order.
 */
#pragma once

#include "client/sortctl/logs/zone.h"

/* Follows yearless times, which are those of STAND_IN_YEAR, from one year to the next. */
struct years {
    int year;
    bool started;
    int64_t previous_ns; /* into that year */
};

/* Follows a file from each first year of the leap cycle, since its own is not known yet. */
struct year_survey {
    struct years tracks[4];
    uint64_t lost_days[4]; /* records of a 29 February that does not exist */
};

void year_survey_init(struct year_survey *survey);
void year_survey_add(struct year_survey *survey, int64_t yearless_ns);

/* The first year that puts the last record latest, but no more than a day after modified_s. */
int year_survey_conclude(const struct year_survey *survey, struct zone *zone, int64_t modified_s);

struct timeline {
    struct zone *zone;
    bool yearless;
    struct years years;

    /* The last repeated hour that was met. */
    int64_t fold_s;
    int64_t fold_previous_ns;
    bool fold_repeating;
};

enum placing {
    PLACED,
    PLACED_NO_SUCH_DAY,
    PLACED_FOREIGN_ZONE, /* the abbreviation is not one of the zone's */
};

/* Changes a stamp's ns into its instant. */
enum placing timeline_place(struct timeline *timeline, designator zone, int64_t *ns);
