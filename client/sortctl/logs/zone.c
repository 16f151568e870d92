/*
 * GLib checks a zone's name, which the C library does not. The C library gives the offsets, since
 * GLib misreads some rules for future years, such as Dublin's.
 */
#include "client/sortctl/logs/zone.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"
#include "client/sortctl/logs/calendar.h"

#define CACHED_DAYS 1024

/* No zone is further from UTC. */
#define MAX_OFFSET_S (INT64_C(16) * 3600)

/* An abbreviation is looked for in steps shorter than any summer, for five years either way. */
#define SEARCH_STEP_S (20 * DAY_S)
#define SEARCH_STEPS 100

/* One day of the wall clock, on which the offset changes once at most. */
struct zone_day {
    bool known;
    int64_t number;
    int before_s;
    int after_s;
    int64_t change_s;

    designator abbreviation; /* the last that was looked up */
    int abbreviation_s;
};

struct time_zone {
    struct time_zone *next; /* among those that are loaded */
    GTimeZone *rules;
    char *setting; /* the value of $TZ that selects it, or NULL for none */
    struct zone_day days[CACHED_DAYS];
};

/* GLib would take "UTC+2" for a POSIX rule, in which that is two hours west. */
static bool is_bare_rule(const char *name)
{
    return is_letter(*name) && !strpbrk(name, "/,") && is_digit(name[strlen(name) - 1]);
}

/* $TZ counts hours west. */
static char *make_setting(const struct time_zone *zone, const char *name)
{
    if (!is_one_of(*name, "+-"))
        return allocate_string("%s", name);

    int offset_s = g_time_zone_get_offset(zone->rules, 0);

    return allocate_string("UTC%c%d:%02d:%02d", offset_s < 0 ? '+' : '-', abs(offset_s) / 3600,
                           abs(offset_s) / 60 % 60, abs(offset_s) % 60);
}

struct time_zone *zone_get(const char *name)
{
    static struct time_zone *loaded;
    static struct time_zone *local;
    struct time_zone *zone = name ? loaded : local;

    while (name && zone && strcmp(name, zone_name(zone)) != 0)
        zone = zone->next;
    if (zone)
        return zone;

    zone = allocate(1, sizeof *zone);
    zone->rules = name ? g_time_zone_new_identifier(name) : g_time_zone_new_local();
    if (!zone->rules || (name && is_bare_rule(name)))
        die(EXIT_USAGE, "--tz takes a zone such as Europe/Berlin, UTC or +05:30, not '%s'", name);
    if (!name)
        local = zone;
    name = name ? name : getenv("TZ");
    zone->setting = name ? make_setting(zone, name) : NULL;
    zone->next = loaded;
    loaded = zone;
    return zone;
}

const char *zone_name(const struct time_zone *zone)
{
    return g_time_zone_get_identifier(zone->rules);
}

/* The C library has one zone at a time. */
static struct tm local_time(const struct time_zone *zone, time_t instant_s)
{
    static const struct time_zone *selected;
    struct tm local = {.tm_zone = ""};

    if (zone != selected) {
        if (zone->setting ? setenv("TZ", zone->setting, true) : unsetenv("TZ"))
            die(EXIT_REFUSED, "out of memory");
        tzset();
        selected = zone;
    }
    localtime_r(&instant_s, &local);
    return local;
}

static int offset_at(const struct time_zone *zone, int64_t instant_s)
{
    return (int)local_time(zone, instant_s).tm_gmtoff;
}

static struct zone_day compute_day(const struct time_zone *zone, int64_t number)
{
    int64_t low = number * DAY_S - MAX_OFFSET_S;
    int64_t high = (number + 1) * DAY_S + MAX_OFFSET_S;
    struct zone_day day = {true, number, offset_at(zone, low), .after_s = offset_at(zone, high)};

    while (day.before_s != day.after_s && high - low > 1) {
        int64_t middle = low + (high - low) / 2;

        if (offset_at(zone, middle) == day.before_s)
            low = middle;
        else
            high = middle;
    }
    day.change_s = high;
    return day;
}

static struct zone_day *find_day(struct time_zone *zone, int64_t wall_s)
{
    int64_t number = floor_divide(wall_s, DAY_S);
    struct zone_day *day = &zone->days[(uint64_t)number % CACHED_DAYS];

    if (!day->known || day->number != number)
        *day = compute_day(zone, number);
    return day;
}

struct zone_offsets zone_find(struct time_zone *zone, int64_t wall_s)
{
    const struct zone_day *day = find_day(zone, wall_s);
    bool fits_before = wall_s - day->before_s < day->change_s;
    bool fits_after = wall_s - day->after_s >= day->change_s;

    return (struct zone_offsets){
        .earlier_s = fits_after && !fits_before ? day->after_s : day->before_s,
        .later_s = fits_after ? day->after_s : day->before_s,
        .change_s = day->change_s,
    };
}

bool zone_find_abbreviation(struct time_zone *zone, int64_t wall_s, designator abbreviation,
                            int *offset_s)
{
    struct zone_day *day = find_day(zone, wall_s);

    for (int step = 0; step < 2 * SEARCH_STEPS && day->abbreviation != abbreviation; step++) {
        int64_t distance_s = (step + 1) / 2 * SEARCH_STEP_S;
        struct tm local = local_time(zone, wall_s + (step % 2 ? -distance_s : distance_s));

        if (strcmp(local.tm_zone, designator_abbreviation(abbreviation)) == 0) {
            day->abbreviation = abbreviation;
            day->abbreviation_s = (int)local.tm_gmtoff;
        }
    }
    *offset_s = day->abbreviation_s;
    return day->abbreviation == abbreviation;
}
