/*
 * Works out the years of stamps that have none. Such a stamp has been read as in PLACEHOLDER_YEAR,
 * and the stamps must be given as they come in the file.
 */
#pragma once

#include "client/sortctl/base/util.h"

/* Gives each stamp the year that puts it nearest the one before, unless the year is fixed. */
struct year_tracker {
    int year;
    bool fixed;
    bool started;
    int64_t previous_ns; /* into that year */
};

/* A tracker whose first stamp takes the year that puts it nearest this wall-clock time. */
struct year_tracker year_tracker_near(int64_t wall_ns);

/* Changes *ns into a wall-clock time. False, with nothing changed, if its year has no such day. */
bool year_tracker_place(struct year_tracker *years, int64_t *ns);

/* What all of a source's stamps say. It tracks them from each of the years of a leap cycle. */
struct year_inference {
    struct year_tracker trackers[4];
    uint64_t bad_leap_days[4]; /* stamps of a 29 February that does not exist */
    bool has_leap_day;
    bool steps_back;     /* by a day or more, so the stamps may not lie in one year */
    uint64_t long_steps; /* of several months, either way */
    int64_t first_ns;
    int64_t last_ns;
};

void year_inference_init(struct year_inference *inference);
void year_inference_add(struct year_inference *inference, int64_t yearless_ns);

/*
 * The tracker to read the stamps with. Unless first_year is given, the later of the first and last
 * stamps is as late as it can be, but not after the wall-clock time limit_s.
 */
struct year_tracker year_inference_result(const struct year_inference *inference, int first_year,
                                          int64_t limit_s);
