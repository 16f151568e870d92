/*
 * The quickest way to read the commonest line: one that opens with an RFC 3339 stamp, with the same
 * day and zone as an earlier line. Only its clock is parsed, and the rest is compared. It gives
 * what timestamp_read() would, or declines.
 */
#pragma once

#include "client/sortctl/logs/calendar.h"
#include "client/sortctl/logs/datetime.h"
#include "client/sortctl/logs/timestamp.h"

#define SAME_DAY_DATE_BYTES (sizeof "2024-05-14T" - 1)
#define SAME_DAY_CLOCK_BYTES (sizeof "10:00:00" - 1)

struct same_day {
    bool is_known;
    char date[SAME_DAY_DATE_BYTES];
    char fraction_mark; /* or 0 if there was no fraction */
    uint64_t tail;      /* the zone, if there is one, and the blank after it */
    uint64_t tail_mask;
    int64_t midnight_ns;
    designator zone;
};

/* Returns the end of the clock and its fraction, or NULL. */
__attribute__((always_inline)) static inline const char *
same_day_read_clock(const char *line, char fraction_mark, int64_t *ns)
{
    const char *end = line + SAME_DAY_DATE_BYTES + SAME_DAY_CLOCK_BYTES;
    struct datetime fraction;
    uint8_t clock[8];

    if (!datetime_read_clock_pairs(line + SAME_DAY_DATE_BYTES, clock) ||
        (clock[0] > 23) | (clock[3] > 59) | (clock[6] > 59))
        return NULL;
    *ns = ((clock[0] * 60 + clock[3]) * 60 + clock[6]) * SECOND_NS;
    if (!fraction_mark)
        return end;
    if (*end != fraction_mark || !(end = datetime_read_fraction(end + 1, &fraction)))
        return NULL;
    *ns += fraction.fraction_ns;
    return end;
}

/* Takes the day and the zone from a stamp that opens its line, if it is of the right form. */
static inline void same_day_learn(struct same_day *day, const struct timestamp *stamp)
{
    const char *line = stamp->text.begin;
    int64_t clock_ns;

    if (substr_size(stamp->text) < SAME_DAY_DATE_BYTES + SAME_DAY_CLOCK_BYTES || line[4] != '-' ||
        line[7] != '-' || !is_one_of(line[10], "T ") || *stamp->text.end != ' ' ||
        stamp->ns < INT64_MIN + 2 * DAY_NS || stamp->ns > INT64_MAX - 2 * DAY_NS)
        return;

    char mark = line[SAME_DAY_DATE_BYTES + SAME_DAY_CLOCK_BYTES];
    char fraction_mark = (char)(is_one_of(mark, ".,") ? mark : '\0');
    const char *tail = same_day_read_clock(line, fraction_mark, &clock_ns);
    size_t tail_bytes = tail ? (size_t)(stamp->text.end - tail) + 1 : 0;

    if (!tail || tail_bytes > sizeof day->tail || !is_one_of(*tail, tail_bytes > 1 ? "Z+-" : " "))
        return;
    *day = (struct same_day){true, .fraction_mark = fraction_mark,
                             .tail_mask = UINT64_MAX >> 8 * (sizeof day->tail - tail_bytes),
                             .midnight_ns = stamp->ns - clock_ns, .zone = stamp->zone};
    memcpy(day->date, line, sizeof day->date);
    memcpy(&day->tail, tail, tail_bytes);
}

/* For a day that is known. */
static inline bool same_day_read(const struct same_day *day, const char *line, int64_t *ns)
{
    uint64_t tail;

    if (memcmp(line, day->date, sizeof day->date) != 0)
        return false;

    const char *end = same_day_read_clock(line, day->fraction_mark, ns);

    if (!end)
        return false;
    memcpy(&tail, end, sizeof tail);
    if ((tail & day->tail_mask) != day->tail ||
        (day->zone == DESIGNATOR_NONE && (datetime_skip_am_pm(end, &(struct datetime){0}) != end ||
                                          designator_read(end, false, &(designator){0}))))
        return false;
    *ns += day->midnight_ns;
    return true;
}
