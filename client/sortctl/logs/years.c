/* Times are kept as a year and the nanoseconds into it, so that no far year can overflow. */
#include "client/sortctl/logs/years.h"

#include <stdlib.h>

#include "client/sortctl/logs/calendar.h"
#include "client/sortctl/logs/timestamp.h"

#define LEAP_DAY_NS ((31 + 28) * DAY_NS)
#define LEAP_CYCLE 4
#define COMMON_YEAR (PLACEHOLDER_YEAR + 1)
#define LONG_STEP_NS (120 * DAY_NS)

/* An unsorted file could raise the year without end. Times are clamped well before this one. */
#define LAST_YEAR 100000

static int64_t year_length_ns(int year)
{
    return (365 + calendar_is_leap(year)) * DAY_NS;
}

static int64_t into_placeholder(int64_t yearless_ns)
{
    return yearless_ns - calendar_days(PLACEHOLDER_YEAR, 1, 1) * DAY_NS;
}

static bool is_leap_day(int64_t ns)
{
    return ns >= LEAP_DAY_NS && ns < LEAP_DAY_NS + DAY_NS;
}

/* Converts a time since the start of PLACEHOLDER_YEAR to the same date and time in this year. */
static int64_t into_year(int year, int64_t ns)
{
    return ns >= LEAP_DAY_NS + DAY_NS && !calendar_is_leap(year) ? ns - DAY_NS : ns;
}

static __int128 wall_ns_of(int year, int64_t into_ns)
{
    return (__int128)calendar_days(year, 1, 1) * DAY_NS + into_ns;
}

static int nearest_year(const struct year_tracker *years, int64_t ns)
{
    int year = years->year;
    int64_t step_ns = into_year(year, ns) - years->previous_ns;

    if (!years->started || years->fixed || llabs(step_ns) < LONG_STEP_NS)
        return year;
    if (step_ns > 0 &&
        years->previous_ns + year_length_ns(year - 1) - into_year(year - 1, ns) < step_ns)
        return MAX(year - 1, 0);
    if (step_ns < 0 &&
        year_length_ns(year) - years->previous_ns + into_year(year + 1, ns) <= -step_ns)
        return MIN(year + 1, LAST_YEAR);
    return year;
}

static bool advance(struct year_tracker *years, int64_t ns)
{
    int year = nearest_year(years, ns);

    if (is_leap_day(ns) && !calendar_is_leap(year))
        return false;
    *years = (struct year_tracker){year, years->fixed, true, into_year(year, ns)};
    return true;
}

struct year_tracker year_tracker_near(int64_t wall_ns)
{
    time_t seconds = floor_divide(wall_ns, SECOND_NS);
    struct tm parts;
    int year = gmtime_r(&seconds, &parts)->tm_year + 1900;

    return (struct year_tracker){year, .started = true,
                                 .previous_ns = (int64_t)(wall_ns - wall_ns_of(year, 0))};
}

bool year_tracker_place(struct year_tracker *years, int64_t *ns)
{
    if (!advance(years, into_placeholder(*ns)))
        return false;
    *ns = clamp_ns(wall_ns_of(years->year, years->previous_ns));
    return true;
}

void year_inference_init(struct year_inference *inference)
{
    *inference = (struct year_inference){.first_ns = -1};
    for (int i = 0; i < LEAP_CYCLE; i++)
        inference->trackers[i].year = PLACEHOLDER_YEAR + i;
}

void year_inference_add(struct year_inference *inference, int64_t yearless_ns)
{
    int64_t ns = MAX(into_placeholder(yearless_ns), 0);

    if (inference->first_ns < 0)
        inference->first_ns = inference->last_ns = ns;

    int year = is_leap_day(ns) || is_leap_day(inference->last_ns) ? PLACEHOLDER_YEAR : COMMON_YEAR;
    int64_t step_ns = into_year(year, ns) - into_year(year, inference->last_ns);

    inference->steps_back |= step_ns <= -DAY_NS;
    inference->long_steps +=
        llabs(step_ns) >= LONG_STEP_NS && llabs(step_ns) <= year_length_ns(year) - LONG_STEP_NS;
    inference->has_leap_day |= is_leap_day(ns);
    inference->last_ns = ns;
    for (int i = 0; i < LEAP_CYCLE; i++)
        inference->bad_leap_days[i] += !advance(&inference->trackers[i], ns);
}

/* How many stamps would be impossible if the first were in this year. */
static uint64_t count_bad_days(const struct year_inference *inference, int first_year)
{
    if (inference->steps_back)
        return inference->bad_leap_days[first_year % LEAP_CYCLE];
    return inference->has_leap_day && first_year % LEAP_CYCLE;
}

/* The later of the first and last stamps, if the first were in this year. */
static __int128 later_end_ns(const struct year_inference *inference, int first_year)
{
    int cycle = first_year % LEAP_CYCLE;
    int years_passed =
        inference->steps_back ? inference->trackers[cycle].year - (PLACEHOLDER_YEAR + cycle) : 0;
    int last_year = MAX(first_year + years_passed, 0);

    return MAX(wall_ns_of(first_year, into_year(first_year, inference->first_ns)),
               wall_ns_of(last_year, into_year(last_year, inference->last_ns)));
}

struct year_tracker year_inference_result(const struct year_inference *inference, int first_year,
                                          int64_t limit_s)
{
    int year = first_year ? first_year : (int)MIN(1970 + limit_s / (365 * DAY_S) + 1, LAST_YEAR);
    uint64_t fewest_bad = UINT64_MAX;

    for (int i = 0; i < LEAP_CYCLE; i++)
        fewest_bad = MIN(fewest_bad, count_bad_days(inference, i));
    while (!first_year && year > 0 &&
           (count_bad_days(inference, year) > fewest_bad ||
            later_end_ns(inference, year) / SECOND_NS > limit_s))
        year--;
    return (struct year_tracker){year, .fixed = !inference->steps_back};
}
