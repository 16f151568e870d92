/* A series keeps what each step needs of the records before, so it goes on from file to file. */
#include "client/sortctl/logs/instants.h"

#include "client/sortctl/logs/calendar.h"
#include "client/sortctl/logs/messages.h"

int64_t instants_modified_wall_ns(const struct log_file *log)
{
    int64_t modified_s = log->location.modified_s;

    return clamp_ns((__int128)(modified_s + zone_find(log->settings.zone, modified_s).earlier_s) *
                    SECOND_NS);
}

/* The time of day is on the first day of PLACEHOLDER_YEAR. */
static void place_in_day(struct log_series *series, int64_t date_ns, int64_t *ns)
{
    int64_t clock_ns = *ns - calendar_days(PLACEHOLDER_YEAR, 1, 1) * DAY_NS;

    if (series->started)
        date_ns = floor_divide(series->dateless_ns - clock_ns + DAY_NS / 2, DAY_NS) * DAY_NS;
    series->dateless_ns = *ns = date_ns + clock_ns;
}

/* Without a look at the whole series, as in a stream, the first record's year is a guess. */
static struct year_tracker first_years(const struct log_file *log)
{
    if (log->series->knows_years)
        return log->series->first_years;
    if (log->settings.year)
        return (struct year_tracker){.year = log->settings.year};
    return year_tracker_near(instants_modified_wall_ns(log));
}

void instants_complete_dates(struct log_file *log)
{
    struct log_file_batch *batch = &log->batch;
    struct log_series *series = log->series;
    struct entry_detail *details = entry_details(batch);
    int64_t *times = entry_times(batch);
    bool dateless = log_file_traits(log) & LAYOUT_DATELESS;

    if (!series->started)
        series->years = first_years(log);
    for (size_t i = 0; i < batch->count; i++) {
        if (details[i].kind != ENTRY_RECORD)
            continue;
        if (dateless) {
            place_in_day(series, log->settings.date_ns, &times[i]);
        } else if (!year_tracker_place(&series->years, &times[i])) {
            details[i].kind = ENTRY_CONTINUATION;
            note_first_line(batch->first_line, LINE_IMPOSSIBLE, entry_lines(batch, i).begin);
            note_first_line(batch->first_line, LINE_ODD_ENTRY, entry_lines(batch, i).begin);
            continue;
        }
        series->started = true;
        if (!log->progress.first_year)
            log->progress.first_year = series->years.year;
    }
}

static bool is_local(struct entry_detail detail)
{
    return detail.kind == ENTRY_RECORD && detail.zone == DESIGNATOR_NONE;
}

/* One step back may be the clocks' own, and a shuffled file has as many forwards. */
static bool is_newest_first(const struct log_file_batch *batch)
{
    const struct entry_detail *details = entry_details(batch);
    const int64_t *times = entry_times(batch);
    const int64_t *previous = NULL;
    size_t forwards = 0;
    size_t backwards = 0;

    for (size_t i = 0; i < batch->count; i++) {
        if (!is_local(details[i]))
            continue;
        forwards += previous && times[i] > *previous;
        backwards += previous && times[i] < *previous;
        previous = &times[i];
    }
    return backwards >= 2 && backwards >= 2 * forwards;
}

/*
 * A newest-first file enters the repeated hour in its second pass. If it leaves the hour with no
 * step between the passes, those records get the first pass, as they would if read oldest first.
 */
static void move_to_first_pass(const struct log_file *log, size_t begin, size_t end)
{
    for (size_t i = begin; i < end; i++) {
        if (is_local(entry_details(&log->batch)[i]))
            entry_times(&log->batch)[i] -= log->series->wall_clock.fold_length_ns;
    }
}

void instants_apply_zones(struct log_file *log, bool live)
{
    const struct log_file_batch *batch = &log->batch;
    struct wall_clock *clock = &log->series->wall_clock;
    const struct entry_detail *details = entry_details(batch);
    int64_t *times = entry_times(batch);
    size_t unproven = 0; /* from here on, entries are in a second pass that no step has shown yet */

    clock->zone = log->progress.zone;
    if (!log->progress.record_count && !live && is_newest_first(batch) != clock->newest_first)
        *clock = (struct wall_clock){clock->zone, .newest_first = !clock->newest_first};
    for (size_t i = 0; i < batch->count; i++) {
        if (details[i].kind == ENTRY_RECORD &&
            !wall_clock_to_instant(clock, details[i].zone, &times[i]))
            messages_refuse_zone(log, i);
        if (!clock->newest_first || (clock->is_in_fold && !clock->has_stepped))
            continue;
        if (!clock->is_in_fold)
            move_to_first_pass(log, unproven, i);
        unproven = i + 1;
    }
    if (clock->newest_first && !batch->file->partial)
        move_to_first_pass(log, unproven, batch->count);
}

void instants_shift(struct log_file *log)
{
    int64_t *times = entry_times(&log->batch);

    for (size_t i = 0; i < log->batch.count; i++)
        times[i] = clamp_ns((__int128)times[i] + log->settings.shift_ns);
}
