/*
 * For each batch: detect the formats of new files, split the text into entries, settle what depends
 * on whole files, and turn the entries' times into instants.
 */
#include "client/sortctl/logs/source.h"

#include <stdlib.h>

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/logs/detect.h"
#include "client/sortctl/logs/log_records.h"
#include "client/sortctl/logs/messages.h"
#include "client/sortctl/logs/prescan.h"
#include "client/sortctl/logs/stream/follow.h"

struct log_source_detections {
    const struct text *text;
    struct log_file *const *logs;
    struct log_detection *results;
};

static bool needs_detection(const struct log_file *log, const struct text_file *file)
{
    return !log->progress.detected && !log->progress.ignored && file->begin < file->end;
}

static void detect_files(void *context, size_t index, size_t end)
{
    for (const struct log_source_detections *batch = context; index < end; index++) {
        const struct text_file *file = &batch->text->files[index];
        const struct log_file *log = batch->logs[index];

        if (needs_detection(log, file))
            batch->results[index] = detect_format(file_lines(file), &log->settings.hints);
    }
}

static bool needs_more_lines(const struct log_source *source, const struct text_file *file,
                             const struct log_detection *detection)
{
    if (!file->partial || file->line_count >= MAX_DETECT_LINES)
        return false;
    if (detection->status == DETECTED)
        return detection->tentative && source->text.input.waiting && !source->is_quiet;
    if (detection->status == DETECTED_NESTED_JSON || detection->status == DETECTED_JSON_ARRAY)
        return !source->is_quiet; /* A pretty-printed object's own stamp may be yet to come. */
    return detection->status != DETECTED_DEEP_JSON;
}

static void start_file(struct log_source *source, struct log_file *log, struct text_file *file,
                       const struct log_detection *detection)
{
    bool has_records = messages_check_detection(log, file, detection);

    if (has_records)
        log_file_set_format(log, file, detection);
    log->progress.ignored = !has_records;
    if (source->headers && !log->warned[WARNING_SKIPPED]) {
        headers_add_comments(source->headers, file, detection->comments);
        headers_add_table(source->headers, file, detection->header);
    }
}

/* Detects the formats of the files that are new in this batch, and sets their headers aside. */
static void start_new_files(struct log_source *source, struct log_file *const *logs)
{
    struct text *text = &source->text;
    struct log_detection *detections = allocate(text->file_count, sizeof *detections);

    parallel_for(text->file_count, 1, detect_files,
                 &(struct log_source_detections){text, logs, detections});
    for (size_t i = 0; i < text->file_count; i++) {
        struct text_file *file = &text->files[i];

        if (!needs_detection(logs[i], file))
            continue;
        if (!needs_more_lines(source, file, &detections[i]))
            start_file(source, logs[i], file, &detections[i]);
        else if (source->is_quiet)
            messages_note_waiting(logs[i], file);
    }
    free(detections);
}

static bool open_next(void *context, struct input *input)
{
    struct log_source *source = context;

    if (source->next == MIN(source->end, source->list->count))
        return false;

    size_t index = source->next++;
    struct log_file *log = source->list->logs[index];

    if (source->mode == SOURCE_FOLLOWING && source->next == source->end &&
        follow_is_possible(&log->location))
        follow_open(log->location.name, input);
    else
        log_list_open(source->list, index, source->mode >= SOURCE_LIVE, input);

    const char *fault = location_fault(input);

    if (fault) {
        messages_refuse_or_skip(log, 1, fault);
        input->sized = false;
        input->ended = true;
        input->peeked_size = 0;
    }
    return true;
}

void log_source_init(struct log_source *source, size_t budget_bytes)
{
    static char *const no_paths[] = {NULL};

    /* A small batch is best read in one step, which a cost for each line would divide. */
    size_t line_cost_bytes = source->mode == SOURCE_WHOLE_RECORDS ? LOG_LINE_COST_BYTES : 0;

    source->next = source->first;
    source->text = (struct text){no_paths,          budget_bytes,
                                 line_cost_bytes,   .open_next = open_next,
                                 .context = source, .files_read = source->first};
    for (size_t i = source->first; i < MIN(source->end, source->list->count); i++)
        source->text.expected_bytes += source->list->logs[i]->location.size_bytes + 1;
}

/* Moves a file's entries down, to follow those that are counted. */
static void append_entries(struct records *records, struct log_file_batch *batch)
{
    const struct log_file_batch old = *batch;

    batch->first = records->count;
    records->count += batch->count;
    if (!batch->count || batch->first == old.first)
        return;
    memmove(records->places + batch->first, records->places + old.first,
            batch->count * sizeof *records->places);
    memmove(entry_times(batch), entry_times(&old), batch->count * sizeof(int64_t));
    memmove(entry_details(batch), entry_details(&old), batch->count * sizeof(struct entry_detail));
}

bool log_source_next(void *context, struct record_batch *batch)
{
    struct log_source *source = context;
    struct text *text = &source->text;
    struct records *records = &batch->records;
    bool eager = source->mode >= SOURCE_EAGER;
    bool live = source->mode >= SOURCE_LIVE;

    if (!text_next(text))
        return false;

    struct log_file *const *logs = log_source_logs(source);

    start_new_files(source, logs);
    log_records_parse(records, text, logs, eager);
    if (prescan_date_order(text, logs, live))
        log_records_parse(records, text, logs, eager);
    if (!live)
        prescan_years(text, logs);

    records->count = 0;
    for (size_t i = 0; i < text->file_count; i++) {
        if (logs[i]->progress.detected)
            log_file_finish_batch(logs[i], live);
        append_entries(records, &logs[i]->batch);
    }
    batch->precedes_rest = text->is_last;
    return true;
}
