/* A prescan reads a file through a copy of its struct log_file, which leaves the original alone. */
#include "client/sortctl/logs/prescan.h"

#include <stdlib.h>

#include "client/sortctl/logs/calendar.h"
#include "client/sortctl/logs/detect.h"
#include "client/sortctl/logs/instants.h"
#include "client/sortctl/logs/log_records.h"
#include "client/sortctl/logs/messages.h"

/* A prescan runs while a full batch is held, so it takes little memory. */
#define MAX_PRESCAN_BYTES (4 * MIB)
#define PRESCAN_SHARE 16

/* The end of a year and the end of summer time explain two steps back. */
#define MAX_STEPS_BACK 2

/* Looks at the entries of a file's batch, and returns whether to go on to the next. */
typedef bool prescan_fn(void *context, const struct log_file *log);

/* Closes the input. */
static void scan(const struct log_file *log, struct input input, size_t budget_bytes,
                 prescan_fn *visit, void *context)
{
    struct text text = {(char *[]){NULL}, budget_bytes, LOG_LINE_COST_BYTES, .input = input,
                        .is_open = true};
    struct log_file copy = *log;
    struct records records = {0};
    bool goes_on = true;

    copy.progress = (struct log_progress){0};
    while (goes_on && text_next(&text)) {
        if (!copy.progress.detected) {
            struct log_detection detection =
                detect_format(file_lines(text.files), &log->settings.hints);

            if (detection.status == DETECTED)
                log_file_set_format(&copy, text.files, &detection);
        }
        log_records_parse(&records, &text, (struct log_file *[]){&copy}, false);
        goes_on =
            copy.progress.detected ? visit(context, &copy) : text.line_count < MAX_DETECT_LINES;
    }
    records_deinit(&records);
    if (!goes_on)
        text_abandon(&text);
    free(copy.progress.header);
}

static void scan_again(struct log_file *log, size_t budget_bytes, prescan_fn *visit, void *context)
{
    struct input input;

    location_open(&log->location, &input);
    if (location_fault(&input))
        input_close(&input);
    else
        scan(log, input, budget_bytes, visit, context);
}

/* Has visit() see all of a file, wherever its text is. */
static void visit_file(struct text *text, struct log_file *const *logs, struct log_file *log,
                       prescan_fn *visit, void *context)
{
    size_t budget_bytes = MIN(text->budget_bytes / PRESCAN_SHARE, MAX_PRESCAN_BYTES);
    const struct text_file *last = text_last(text);
    bool is_begun = log->progress.detected || log->progress.ignored;
    struct input input;

    if (is_begun && (log != logs[text->file_count - 1] || !last->partial)) {
        visit(context, log);
    } else if (log->location.is_repeatable) {
        scan_again(log, budget_bytes, visit, context);
    } else {
        input_duplicate(&text->input, text_substr(text, last->begin, text->loaded_bytes), &input);
        scan(log, input, budget_bytes, visit, context);
    }
}

static bool collect_evidence(void *context, const struct log_file *log)
{
    struct stamp_citation *evidence = context;

    for (int kind = DATE_NO_EVIDENCE + 1; kind < DATE_EVIDENCE_COUNT; kind++) {
        const char *line = log->batch.first_line[LINE_EVIDENCE + kind];

        if (line && !evidence[kind].line)
            evidence[kind] = messages_cite_stamp(log, line);
    }
    return true;
}

bool prescan_date_order(struct text *text, struct log_file *const *logs, bool live)
{
    bool misread = false;

    for (size_t i = 0; i < text->file_count; i++) {
        struct log_file *log = logs[i];
        bool *month_first = &log->progress.format.month_first;

        if (!(log_file_traits(log) & LAYOUT_AMBIGUOUS_DATE))
            continue;
        if (!log->knows_date_order && (!live || log->location.is_repeatable))
            visit_file(text, logs, log, collect_evidence, log->evidence);
        collect_evidence(log->evidence, log);
        messages_check_date_order(log);
        log->knows_date_order = true;
        misread |= *month_first != (log->evidence[DATE_MONTH_FIRST].line != 0);
        *month_first = log->evidence[DATE_MONTH_FIRST].line;
    }
    return misread;
}

struct year_evidence {
    struct year_inference inference;
    int64_t modified_ns; /* of the newest file that has such stamps */

    /* Where layouts are mixed, a yearless stamp takes the year of a neighbour of the same day. */
    const int64_t *last_yearless; /* these two are in the current batch, or NULL */
    const int64_t *last_dated;
    int64_t dated_ns; /* the latest such stamp, or 0 */
};

static void compare_with_dated(struct year_evidence *evidence)
{
    if (!evidence->last_yearless || !evidence->last_dated)
        return;

    int64_t ns = *evidence->last_yearless;
    int64_t dated_ns = *evidence->last_dated;
    struct year_tracker years = year_tracker_near(dated_ns);

    if (year_tracker_place(&years, &ns) && llabs(ns - dated_ns) < DAY_NS)
        evidence->dated_ns = MAX(evidence->dated_ns, dated_ns);
    evidence->last_dated = NULL;
}

/* The last wall-clock second at which the series may end. */
static int64_t latest_end_s(const struct year_evidence *evidence)
{
    int64_t modified_s = evidence->modified_ns / SECOND_NS + DAY_S;

    return evidence->dated_ns ? MIN(modified_s, evidence->dated_ns / SECOND_NS + 360 * DAY_S)
                              : modified_s;
}

static bool lacks_years(const struct log_file *log)
{
    return (log_file_traits(log) & (LAYOUT_YEARLESS | LAYOUT_DATELESS)) == LAYOUT_YEARLESS;
}

static bool collect_times(void *context, const struct log_file *log)
{
    struct year_evidence *evidence = context;
    const struct log_file_batch *batch = &log->batch;

    if (!lacks_years(log))
        return false;
    evidence->last_yearless = evidence->last_dated = NULL;
    for (size_t i = 0; i < batch->count; i++) {
        enum entry_kind kind = entry_details(batch)[i].kind;

        if (kind == ENTRY_RECORD) {
            evidence->last_yearless = &entry_times(batch)[i];
            year_inference_add(&evidence->inference, *evidence->last_yearless);
        } else if (kind == ENTRY_OTHER_LAYOUT) {
            evidence->last_dated = &entry_times(batch)[i];
        }
        compare_with_dated(evidence);
    }
    evidence->modified_ns = instants_modified_wall_ns(log);
    return true;
}

void prescan_years(struct text *text, struct log_file *const *logs)
{
    for (size_t i = 0; i < text->file_count; i++) {
        struct log_series *series = logs[i]->series;
        struct year_evidence evidence = {0};

        if (series->knows_years || !lacks_years(logs[i]))
            continue;
        year_inference_init(&evidence.inference);
        for (struct log_file *log = logs[i]; log; log = log->newer)
            visit_file(text, logs, log, collect_times, &evidence);
        messages_check_years(logs[i], &evidence.inference);
        series->knows_years = true;
        series->first_years = year_inference_result(&evidence.inference, logs[i]->settings.year,
                                                    latest_end_s(&evidence));
    }
}

static bool count_steps_back(void *context, const struct log_file *log)
{
    const struct log_file_batch *batch = &log->batch;
    size_t *steps_back = context;
    int64_t previous_ns = INT64_MIN;

    for (size_t i = 0; i < batch->count; i++) {
        if (entry_details(batch)[i].kind != ENTRY_RECORD)
            continue;
        *steps_back += entry_times(batch)[i] < previous_ns;
        previous_ns = entry_times(batch)[i];
    }
    return false;
}

bool prescan_looks_shuffled(struct log_file *log)
{
    size_t steps_back = 0;

    scan_again(log, MIN_TEXT_STEP_BYTES, count_steps_back, &steps_back);
    return steps_back > MAX_STEPS_BACK;
}
