/* Reads all the logs as a sort would, counts what it finds, and prints a report. */
#include "client/sortctl/logs/explain.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/sortctl/logs/calendar.h"

struct explain_counts {
    uint64_t lines;
    uint64_t records;
    uint64_t zoneless;
    uint64_t backward_steps;
    int64_t previous_ns;
    int64_t min_ns;
    int64_t max_ns;
};

static void count_batch(struct explain_counts *counts, const struct log_file *log)
{
    const struct log_file_batch *batch = &log->batch;

    for (size_t i = 0; i < batch->count; i++) {
        int64_t ns = entry_times(batch)[i];
        designator zone = entry_details(batch)[i].zone;

        if (entry_details(batch)[i].kind != ENTRY_RECORD)
            continue;
        if (!counts->records++)
            counts->previous_ns = counts->min_ns = counts->max_ns = ns;
        counts->zoneless += zone != DESIGNATOR_APPLIED && !designator_is_offset(zone);
        counts->backward_steps += ns < counts->previous_ns;
        counts->previous_ns = ns;
        counts->min_ns = MIN(counts->min_ns, ns);
        counts->max_ns = MAX(counts->max_ns, ns);
    }
    counts->lines = batch->file->lines_before + batch->file->line_count;
}

static void print_instant(FILE *stream, int64_t ns)
{
    time_t seconds = floor_divide(ns, SECOND_NS);
    int64_t fraction = (ns % SECOND_NS + SECOND_NS) % SECOND_NS;
    int digits = 9;
    char text[sizeof "2024-05-14T10:00:00"];
    struct tm parts;

    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
    for (; digits && fraction % 1000 == 0; digits -= 3)
        fraction /= 1000;
    fprintf(stream, "%s%s%.*" PRId64 "Z", text, digits ? "." : "", digits, fraction);
}

/* Names, keys and patterns come from files and from the command line. */
static void print_escaped(FILE *stream, const char *before, const char *text)
{
    fputs(before, stream);
    escape_print(stream, text, ESCAPE_TERMINAL);
}

static void print_keys(FILE *stream, const struct log_format *format)
{
    fprintf(stream, ", in %s key%s", format->container == IN_JSON ? "JSON" : "logfmt",
            format->separator ? "s" : "");
    if (format->event_key)
        fprintf(stream, " %s or else", format->event_key);
    print_escaped(stream, " ", format->key);
    if (format->separator)
        print_escaped(stream, " and ", format->clock_key);
}

static void print_format(FILE *stream, const struct log_format *format)
{
    const char *table = format->container == IN_CSV ? "CSV " : "";

    print_escaped(stream, "", format->layout->name);
    if (format->layout->traits & LAYOUT_AMBIGUOUS_DATE)
        fputs(format->month_first ? " (month first)" : " (day first)", stream);

    if (format->container == IN_TEXT && format->fallback == FALLBACK_ANY)
        fputs(", in any word", stream);
    else if (format->container == IN_TEXT)
        fprintf(stream, ", in word %u%s", format->position.words + 1,
                format->has_origins ? " after the container's name" : "");
    else if (format->container == IN_ANYWHERE)
        fputs(", anywhere in the line", stream);
    else if (format->container == IN_COMMENT)
        fputs(", at the start of a comment", stream);
    else if (format->container == IN_JSON || format->container == IN_LOGFMT)
        print_keys(stream, format);
    else if (format->separator)
        fprintf(stream, ", in %scolumns %zu and %zu", table, format->column, format->clock_column);
    else
        fprintf(stream, ", in %scolumn %zu", table, format->column);
}

static void print_year(FILE *stream, const struct log_file *log)
{
    fputs("\n  year:            ", stream);
    if (log_file_traits(log) & LAYOUT_DATELESS)
        fputs("from --date\n", stream);
    else if (log_file_traits(log) & LAYOUT_YEARLESS)
        fprintf(stream, "%d, from %s\n", log->progress.first_year,
                log->settings.year ? "--year" : "the modification time");
    else
        fputs("in the stamps\n", stream);
}

static void print_log(FILE *stream, const struct log_file *log, const struct explain_counts *counts)
{
    const char *lack = log->warned[WARNING_SKIPPED] ? "is skipped"
                       : counts->lines              ? "has only a header"
                                                    : "is empty";

    print_escaped(stream, "", log->location.name);
    fputs("\n  layout:          ", stream);
    if (!counts->records) {
        fprintf(stream, "none; the file %s\n  records:         0\n", lack);
        return;
    }
    print_format(stream, &log->progress.format);
    print_escaped(stream, "\n  zone:            ",
                  counts->zoneless ? zone_name(log->progress.zone) : "in the stamps");
    print_year(stream, log);
    fprintf(stream, "  records:         %" PRIu64 "\n", counts->records);
    fprintf(stream, "  stampless lines: %" PRIu64 "\n",
            counts->lines - log->progress.header_lines - counts->records);
    fprintf(stream, "  backward steps:  %" PRIu64 "\n", counts->backward_steps);
    fputs("  time span:       ", stream);
    print_instant(stream, counts->min_ns);
    fputs(" to ", stream);
    print_instant(stream, counts->max_ns);
    fputc('\n', stream);
}

void explain_logs(struct log_list *list, size_t budget_bytes, struct output *output)
{
    struct log_source source = {list, .end = SIZE_MAX};
    struct explain_counts counts = {0};
    struct record_batch batch = {0};
    char *report;
    size_t size_bytes;
    FILE *stream = open_memstream(&report, &size_bytes);

    log_source_init(&source, budget_bytes);
    while (stream && log_source_next(&source, &batch)) {
        for (size_t i = 0; i < source.text.file_count; i++) {
            const struct log_file *log = log_source_logs(&source)[i];

            count_batch(&counts, log);
            if (!log->batch.file->partial) {
                print_log(stream, log, &counts);
                counts = (struct explain_counts){0};
            }
        }
    }
    records_deinit(&batch.records);
    if (!stream || fclose(stream))
        die(EXIT_REFUSED, "out of memory");
    output_write(output, report, size_bytes);
    free(report);
}
