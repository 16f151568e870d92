/* The steps that follow the parsing of a batch, in their order. */
#include "client/sortctl/logs/log_file.h"

#include <stdlib.h>

#include "client/sortctl/io/row.h"
#include "client/sortctl/logs/continuations.h"
#include "client/sortctl/logs/instants.h"
#include "client/sortctl/logs/messages.h"
#include "client/sortctl/logs/mixed_layouts.h"

void log_file_set_format(struct log_file *log, struct text_file *file,
                         const struct log_detection *detection)
{
    struct log_progress *progress = &log->progress;

    progress->detected = true;
    progress->format = detection->format;
    progress->zone = *detection->zone ? zone_get(detection->zone) : log->settings.zone;
    progress->header_lines = file_line_number(file, detection->header.end) - 1;
    if (log->knows_date_order)
        progress->format.month_first = log->evidence[DATE_MONTH_FIRST].line;
    if (substr_size(detection->header)) {
        struct substr names = trim_blanks(line_at(detection->header.begin));

        progress->header = allocate_string("%.*s", (int)substr_size(names), names.begin);
    }
    file->body = (size_t)(detection->header.end - file->text->bytes.data);
}

void log_file_rewind(struct log_file *log)
{
    struct log_series *series = log->series;

    free(log->progress.header);
    origin_table_free(log->progress.origins);
    log->progress = (struct log_progress){0};
    *series = (struct log_series){series->oldest, series->knows_years,
                                  .first_years = series->first_years};
}

void log_file_finish_batch(struct log_file *log, bool live)
{
    struct log_file_batch *batch = &log->batch;
    struct log_progress *progress = &log->progress;

    batch->record_count = batch->count;
    if (batch->count) {
        if (log_file_traits(log) & LAYOUT_YEARLESS)
            instants_complete_dates(log);
        if (progress->format.has_origins || progress->format.tag_words)
            continuations_find_origins(log);
        mixed_layouts_judge(log, live);
        if (batch->first_line[LINE_WALL_TIME])
            instants_apply_zones(log, live);
        if (log->settings.shift_ns)
            instants_shift(log);
        continuations_join(log);
    }
    progress->record_count += batch->record_count;
    messages_check_batch(log);
}

bool log_file_batch_is_ordered(const struct log_file_batch *batch, int64_t *previous_ns)
{
    const int64_t *times = entry_times(batch);
    int64_t last_ns = *previous_ns;
    bool is_ordered = true;

    for (size_t i = 0; i < batch->count; i++) {
        is_ordered &= times[i] >= last_ns;
        last_ns = times[i];
    }
    *previous_ns = last_ns;
    return is_ordered;
}
