/* Lines are read on all cores, and then judged in sequence by the records around them. */
#include "client/sortctl/logs/mixed_layouts.h"

#include "client/sortctl/base/ascii.h"
#include "client/sortctl/logs/calendar.h"
#include "client/sortctl/logs/candidate.h"
#include "client/sortctl/logs/continuations.h"
#include "client/sortctl/logs/instants.h"
#include "client/sortctl/logs/origin.h"

/* Nearer than this is not "days away". No zone moves a time by as much. */
#define NEAR_NS (2 * DAY_NS)

/* Room for a level, or for "time=", before a stamp whose clock comes first. */
#define MAX_BYTES_BEFORE_CLOCK 10

bool mixed_layouts_are_allowed(const struct log_format *format)
{
    return format->fallback != FALLBACK_NONE && format->container != IN_CSV &&
           !(format->layout->traits & (LAYOUT_FROM_OPTION | LAYOUT_SLOW_LOG));
}

/* A stamp has a clock, and digits of a date before it unless it opens the line. */
static bool has_date_and_clock(struct substr line)
{
    const char *digit = line.begin;

    while (digit < line.end && !is_digit(*digit))
        digit++;
    if (digit - line.begin > MAX_BYTES_BEFORE_CLOCK && *skip_digits(digit) == ':' &&
        has_clock((struct substr){digit, MIN(digit + sizeof "00:00", line.end)}))
        return false;
    return has_clock((struct substr){digit, line.end});
}

/* It spares most lines of a stack trace the search. */
static bool may_have_stamp(const char *at)
{
    const char *first = at + is_one_of(*at, "#[@");

    return !is_one_of(*at, " \t\r\n") &&
           (*at == '{' || *at == '#' || (is_digit(*first) && skip_digits(first) - first >= 6) ||
            skip_word(at, "ts=") || has_date_and_clock(line_at(at)));
}

/* A number that opens a line is mostly a count or an ID. Squid's and Zeek's have fractions. */
static bool is_bare_number(const struct log_format *format, const struct timestamp *stamp)
{
    return format->container == IN_TEXT &&
           format->layout->traits & (LAYOUT_EPOCH | LAYOUT_BARE_NUMBER) &&
           skip_digits(stamp->text.begin) == stamp->text.end;
}

static bool looks_like_record(const struct stamp_candidate *candidate, const struct log_format *own)
{
    const struct log_format *format = &candidate->format;

    if (candidate->weight < WEIGHT_FAIR || format->layout->traits & LAYOUT_DATELESS)
        return false;
    if (format->container == IN_JSON || format->container == IN_LOGFMT)
        return format->container != own->container || own->has_origins;
    if (candidate->in_message)
        return false;
    return candidate->weight >= WEIGHT_FULL || own->has_origins || own->container != IN_TEXT ||
           format->layout != own->layout;
}

static bool read_as(const struct log_format *format, struct substr text, struct log_line *line)
{
    struct log_line other;

    parse_log_line(format, text, &other);
    if (!other.stamped || other.stamp.impossible || other.stamp.evidence == DATE_AMBIGUOUS ||
        is_bare_number(format, &other.stamp))
        return false;
    other.stamp.evidence = DATE_NO_EVIDENCE; /* It says nothing of the file's own dates. */
    *line = other;
    return true;
}

static const struct log_format *read_recent(const struct recent_formats *recent, struct substr text,
                                            struct log_line *line)
{
    for (size_t i = 0; i < MIN(recent->count, RECENT_FORMAT_COUNT); i++) {
        if (read_as(&recent->formats[i], text, line))
            return &recent->formats[i];
    }
    return NULL;
}

/* Whether a line that fits this format is as sure to be a record as the first one that did. */
static bool is_reusable(const struct stamp_candidate *candidate)
{
    return candidate->weight >= WEIGHT_FULL && !candidate->format.prefixed &&
           !(candidate->format.layout->traits & LAYOUT_EPOCH &&
             candidate->format.container != IN_JSON);
}

static enum entry_kind kind_of(const struct log_format *format)
{
    if (format->layout->traits & LAYOUT_YEARLESS)
        return ENTRY_OTHER_YEARLESS;
    return format->container == IN_COMMENT ? ENTRY_COMMENT : ENTRY_OTHER_LAYOUT;
}

enum entry_kind mixed_layouts_read(struct recent_formats *recent, const struct log_format *own,
                                   struct substr text, struct log_line *line)
{
    const struct log_hints none = {0};

    text.end = line->next;
    if (own->has_origins)
        text.begin = origin_read(text.begin).rest;
    if (!may_have_stamp(words_skip_preamble(text.begin)))
        return ENTRY_CONTINUATION;

    const struct log_format *format = read_recent(recent, text, line);

    if (format)
        return kind_of(format);

    struct stamp_candidate candidate =
        (*text.begin == '#' ? candidate_in_comment : candidate_in_line)(text.begin, &none);

    if (!looks_like_record(&candidate, own))
        return ENTRY_CONTINUATION;
    candidate.format.fallback = FALLBACK_NONE;
    if (!read_as(&candidate.format, text, line)) {
        candidate.format.month_first = true;
        line->unreadable = candidate.format.layout->traits & LAYOUT_AMBIGUOUS_DATE;
        if (!line->unreadable || !read_as(&candidate.format, text, line))
            return ENTRY_CONTINUATION;
    }
    if (is_reusable(&candidate))
        recent->formats[recent->count++ % RECENT_FORMAT_COUNT] = candidate.format;
    return kind_of(&candidate.format);
}

/* The records before and after an entry. Either may be missing. */
struct neighbours {
    const int64_t *before;
    const int64_t *after;
};

static bool is_near(int64_t ns, const int64_t *other)
{
    return other && clamp_ns((__int128)MAX(ns, *other) - MIN(ns, *other)) < NEAR_NS;
}

static bool is_unsure(struct entry_detail detail)
{
    return detail.kind >= ENTRY_OTHER_SPELLING;
}

static bool is_sure(struct entry_detail detail)
{
    return detail.kind == ENTRY_RECORD || detail.kind == ENTRY_COMMENT;
}

/* Whether no sure record is days before the one that it follows. */
static bool is_roughly_ordered(const struct log_file_batch *batch)
{
    const int64_t *times = entry_times(batch);
    const int64_t *before = NULL;

    for (size_t i = 0; i < batch->count; i++) {
        if (!is_sure(entry_details(batch)[i]))
            continue;
        if (before && times[i] < *before && !is_near(times[i], before))
            return false;
        before = &times[i];
    }
    return true;
}

static bool fits(enum entry_kind kind, int64_t ns, struct neighbours around)
{
    if (is_near(ns, around.before) || is_near(ns, around.after))
        return true;
    if (around.before && around.after)
        return ns >= MIN(*around.before, *around.after) && ns <= MAX(*around.before, *around.after);

    /* At an end of the file, a program may have changed its spelling after a long pause. */
    if (kind == ENTRY_OTHER_SPELLING)
        return !around.before || ns > *around.before;
    return !around.before && !around.after;
}

static bool give_year(const struct log_file *log, struct neighbours around, int64_t *ns)
{
    const int64_t *near = around.before ? around.before : around.after;
    struct year_tracker years = year_tracker_near(near ? *near : instants_modified_wall_ns(log));

    return year_tracker_place(&years, ns);
}

static void judge_forwards(struct log_file *log, bool live)
{
    const struct log_file_batch *batch = &log->batch;
    struct entry_detail *details = entry_details(batch);
    int64_t *times = entry_times(batch);
    struct neighbours around = {.before = log->progress.record_count ? &log->progress.last_wall_ns
                                                                     : NULL};
    bool ordered = is_roughly_ordered(batch);
    int64_t now_ns = time(NULL) * SECOND_NS;

    for (size_t i = 0, next = 0; i < batch->count; i++) {
        while (next < batch->count && (next <= i || !is_sure(details[next])))
            next++;
        around.after = next < batch->count ? &times[next] : NULL;
        if (details[i].kind == ENTRY_OTHER_YEARLESS)
            details[i].kind =
                give_year(log, around, &times[i]) ? ENTRY_OTHER_LAYOUT : ENTRY_CONTINUATION;

        enum entry_kind kind = details[i].kind;

        if (is_sure(details[i]) ||
            (is_unsure(details[i]) &&
             (fits(kind, times[i], around) || (kind == ENTRY_OTHER_SPELLING && !ordered) ||
              log->progress.format.fallback == FALLBACK_ANY ||
              continuations_is_other_writer(log, i) || (live && is_near(times[i], &now_ns))))) {
            details[i].kind = ENTRY_RECORD;
            around.before = &times[i];
        }
    }
}

/* A long run of another format may lead up to the first record, a little at a time. */
static void judge_backwards(struct log_file_batch *batch)
{
    struct entry_detail *details = entry_details(batch);
    const int64_t *times = entry_times(batch);
    const int64_t *after = NULL;

    for (size_t i = batch->count; i--;) {
        if (is_unsure(details[i]))
            details[i].kind = is_near(times[i], after) ? ENTRY_RECORD : ENTRY_CONTINUATION;
        else if (details[i].kind != ENTRY_RECORD)
            continue;
        if (details[i].kind == ENTRY_RECORD)
            after = &times[i];
        else
            batch->first_line[LINE_OTHER_LAYOUT] = entry_lines(batch, i).begin;
    }
}

void mixed_layouts_judge(struct log_file *log, bool live)
{
    struct log_file_batch *batch = &log->batch;
    size_t last = batch->count;

    if (batch->first_line[LINE_ODD_ENTRY]) {
        judge_forwards(log, live);
        judge_backwards(batch);
    }
    while (last && entry_details(batch)[last - 1].kind != ENTRY_RECORD)
        last--;
    if (last)
        log->progress.last_wall_ns = entry_times(batch)[last - 1];
}
