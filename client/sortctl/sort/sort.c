/* sortctl sort: the pipeline, with lines as its records and GNU sort's order. */
#include "client/sortctl/base/memory_budget.h"
#include "client/sortctl/commands.h"
#include "client/sortctl/sort/line_keyer.h"
#include "client/sortctl/sort/locale.h"
#include "client/sortctl/sort/overwrite.h"
#include "client/sortctl/sort/streams.h"

#define EXIT_DISORDER 1

/* Held beside a batch: the code, the locale, and the unused ends of huge pages. */
#define FIXED_COST_BYTES (16 * MIB)

struct line_source {
    struct text text;
    struct records *lines; /* of the batch that is being split */
};

static void split_chunk(void *context, struct record_chunk *chunk)
{
    struct line_source *source = context;
    char terminator = text_terminator(&source->text);
    size_t slot = chunk->first_slot;

    for (const char *at = chunk->lines.begin; at < chunk->lines.end;) {
        struct substr line = {at, (const char *)rawmemchr(at, terminator) + 1};

        records_set(source->lines, slot++, line);
        at = line.end;
    }
    chunk->count = slot - chunk->first_slot;
    chunk->stop = chunk->lines.end;
}

static bool next_batch(void *context, struct record_batch *batch)
{
    struct line_source *source = context;

    if (!text_next(&source->text))
        return false;
    source->lines = &batch->records;
    batch->precedes_rest = source->text.is_last;
    records_parse(&batch->records, &source->text, split_chunk, NULL, source);
    return true;
}

/* The memory for a batch. It may exceed that by an eighth, and each thread has buffers too. */
static size_t batch_budget_bytes(size_t asked_bytes)
{
    size_t default_bytes = memory_budget_apply(0);
    size_t total_bytes =
        memory_budget_apply(asked_bytes ? MIN(asked_bytes, 2 * default_bytes) : default_bytes);
    size_t left_bytes = total_bytes - MIN(FIXED_COST_BYTES, total_bytes / 4 * 3);

    return MIN(left_bytes / 5 * 4, MAX_LINE_BUDGET_BYTES);
}

static void sort_files(const struct sort_options *options, struct comparer *comparer,
                       struct pipeline *pipeline, size_t budget_bytes)
{
    struct keyer keyer = line_keyer(comparer, options->unique);
    struct line_source source = {
        .text = {.paths = options->paths,
                 .budget_bytes = budget_bytes,
                 .line_cost_bytes = LINE_COST_BYTES,
                 .verbatim = true,
                 .nul_terminated = options->nul_terminated},
    };

    pipeline_sort(pipeline, next_batch, &source, &keyer, budget_bytes);
}

/* Unlike pipeline_begin(), this shows no progress, since scripts and pagers expect none of sort. */
static void write_sorted(const struct sort_options *options, struct comparer *comparer,
                         const char *socket_path)
{
    struct pipeline pipeline = {.runner.socket_path = socket_path};
    struct output *output = &pipeline.writer.output;
    bool overwrites = options->output_path && must_overwrite(options->output_path);
    size_t budget_bytes = batch_budget_bytes(options->memory_bytes);

    if (overwrites)
        output_open_scratch(output);
    else
        output_open(output, options->output_path);
    output->reports_broken_pipe = true;
    if (options->merge)
        merge_files(options, comparer, &pipeline.writer, budget_bytes);
    else
        sort_files(options, comparer, &pipeline, budget_bytes);
    if (overwrites)
        overwrite(options->output_path, output);
    pipeline_end(&pipeline);
}

void sort_command(struct command_line *line)
{
    struct sort_options options;
    struct comparer comparer = {.ordering = &options.ordering};
    bool in_order = true;

    sort_locale_init();
    sort_options_parse(line, &options);
    if (options.check)
        in_order = check_order(&options, &comparer);
    else
        write_sorted(&options, &comparer, line->socket_path);
    comparer_deinit(&comparer);
    sort_options_deinit(&options);
    if (!in_order)
        exit(EXIT_DISORDER);
}
