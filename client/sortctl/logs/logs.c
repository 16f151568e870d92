/*
 * sortctl logs: the pipeline, with log files as its source and their instants as its keys. Logs are
 * sorted as a whole, unless they can be merged or are asked for as a stream.
 */
#include <unistd.h>

#include "client/sortctl/base/memory_budget.h"
#include "client/sortctl/commands.h"
#include "client/sortctl/logs/annotate.h"
#include "client/sortctl/logs/explain.h"
#include "client/sortctl/logs/stream/merge.h"
#include "client/sortctl/logs/stream/ordered.h"
#include "client/sortctl/logs/stream/stream.h"

/* A source of log records that keeps those from --since to --until. */
struct logs_filter {
    const struct logs_options *options;
    struct log_source source;
    uint64_t record_count;
};

static void keep_time_range(struct logs_filter *filter, struct records *records)
{
    const struct entry_detail *details = records->details;
    size_t kept = 0;

    for (size_t i = 0; i < records->count; i++) {
        bool keeps = logs_options_keep(filter->options, (int64_t)records->words[i]);

        records->words[kept] = records->words[i];
        records->places[kept] = records->places[i];
        kept += keeps;
        filter->record_count += keeps & (details[i].kind == ENTRY_RECORD);
    }
    records->count = kept;
}

/* Batches with no record in the range are skipped, so that a narrow range needs no spilling. */
static bool next_batch(void *context, struct record_batch *batch)
{
    struct logs_filter *filter = context;
    bool keeps_all = logs_options_keep(filter->options, INT64_MIN) &&
                     logs_options_keep(filter->options, INT64_MAX);

    while (log_source_next(&filter->source, batch)) {
        for (size_t i = 0; keeps_all && i < filter->source.text.file_count; i++)
            filter->record_count += log_source_logs(&filter->source)[i]->batch.record_count;
        if (!keeps_all)
            keep_time_range(filter, &batch->records);
        region_deinit(&batch->records.details_memory);
        if (batch->records.count || batch->precedes_rest)
            return true;
    }
    records_deinit(&batch->records);
    return false;
}

static void sort_logs(struct pipeline *pipeline, struct log_list *list,
                      const struct logs_options *options, size_t budget_bytes)
{
    struct logs_filter filter = {
        options, .source = {list, .end = SIZE_MAX, .headers = &pipeline->writer.headers}};
    struct keyer keyer = typed_keyer(
        (sortd_job){.key_type = SORTD_I64, .flags = options->reverse ? SORTD_DESCENDING : 0});

    log_source_init(&filter.source, budget_bytes);
    pipeline_sort(pipeline, next_batch, &filter, &keyer, budget_bytes);
    pipeline->runner.count = filter.record_count;
}

void logs_command(struct command_line *line)
{
    struct pipeline pipeline = {0};
    struct logs_options options;

    logs_parse_options(line, &pipeline, &options);

    size_t budget_bytes = memory_budget_apply(options.memory_bytes);
    struct log_list list = {.excludes = options.excludes};
    struct log_annotator annotator = log_annotator(&list, &options);

    pipeline_begin(&pipeline);
    pipeline.writer.annotator = options.label || options.stamp ? &annotator.annotator : NULL;
    if (!pipeline.output_path || stat(pipeline.output_path, &list.output))
        fstat(pipeline.writer.output.fd, &list.output);

    /* What --stats says if the daemon has no job to do. */
    pipeline.runner.outcome.backend = SORTD_BACKEND_CPU;
    pipeline.runner.outcome.algorithm = SORTD_ALGORITHM_CPU;

    log_list_init(&list, options.operands, options.operand_count);

    if (options.explain)
        explain_logs(&list, budget_bytes, &pipeline.writer.output);
    else if (options.window_ns != NO_WINDOW)
        stream_reorder(&pipeline, &list, &options);
    else if (!options.reverse && ordered_check(&list, &pipeline.writer.headers))
        merge_logs(&pipeline, &list, &options);
    else
        sort_logs(&pipeline, &list, &options, budget_bytes);
    pipeline_end(&pipeline);
    log_list_deinit(&list);
    logs_options_deinit(&options);
}
