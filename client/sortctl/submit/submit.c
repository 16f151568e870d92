/* sortctl submit. Text goes through the pipeline, and binary input straight to the daemon. */
#include "client/sortctl/arrays/npy.h"
#include "client/sortctl/base/memory_budget.h"
#include "client/sortctl/commands.h"
#include "client/sortctl/numbers/table_keyer.h"
#include "client/sortctl/submit/binary.h"

/* A source of numbers that adds each batch's share of --values. */
struct submit_source {
    const struct submit_options *options;
    const struct segment_list *segments;
    struct number_source numbers;
    struct input values_input;
    struct region values;
    uint64_t values_bytes; /* read so far */
};

static void read_values(struct submit_source *source, struct record_batch *batch)
{
    size_t size_bytes = batch->records.count * source->options->value_size_bytes;

    if (!source->values_input.name)
        input_open(&source->values_input, source->options->values_path);
    batch->values = region_reserve(&source->values, size_bytes);
    source->values_bytes += input_read(&source->values_input, source->values.data, size_bytes);
    if (source->numbers.text.is_last) {
        source->values_bytes += input_skip_rest(&source->values_input);
        input_close(&source->values_input);
    }
}

static bool next_batch(void *context, struct record_batch *batch)
{
    struct submit_source *source = context;

    region_deinit(&source->values);
    if (!number_source_next(&source->numbers, batch))
        return false;
    if (source->options->values_path)
        read_values(source, batch);
    if (source->numbers.text.is_last)
        submit_check_count(source->options, source->segments,
                           batch->first_position + batch->records.count, source->values_bytes);
    return true;
}

static void submit_text(const struct submit_options *options, struct pipeline *pipeline,
                        const struct input *first)
{
    size_t budget_bytes = memory_budget_apply(options->memory_bytes);
    struct submit_source source = {options, .segments = &pipeline->segments};
    bool is_one_typed_key = options->job.key_type && options->format.empty_is_nan;
    struct keyer keyer =
        is_one_typed_key ? typed_keyer(options->job) : table_keyer(options->job, &source.numbers);

    if (options->job.bit_high && !is_one_typed_key)
        die(EXIT_USAGE, "--bits needs an unsigned --type, and at most one -k and no --by");
    number_source_init(&source.numbers, &options->format, first, options->paths + 1, budget_bytes,
                       &pipeline->writer.headers);
    pipeline_sort(pipeline, next_batch, &source, &keyer, budget_bytes);
}

void submit_command(struct command_line *line)
{
    struct pipeline pipeline = {0};
    struct submit_options options;
    struct input first;

    submit_parse_options(line, &pipeline, &options);
    pipeline_begin(&pipeline);
    if (options.segments_path)
        pipeline.segments = segments_read(options.segments_path);
    input_open(&first, options.paths[0]);
    if (options.binary || npy_is_next(&first))
        submit_binary(&options, &pipeline, &first);
    else
        submit_text(&options, &pipeline, &first);
    pipeline_end(&pipeline);
    submit_options_deinit(&options);
}
