/* sortctl submit for text. Only keys go to the daemon; the lines are gathered here. */
#include "client/sortctl/arrays/npy.h"
#include "client/sortctl/base/die.h"
#include "client/sortctl/numbers/header.h"
#include "client/sortctl/numbers/ties.h"
#include "client/sortctl/submit/submit.h"

static void read_text(struct text *text, char *const *paths, struct input *input)
{
    for (size_t i = 0; paths[i]; i++) {
        if (i)
            input_open(input, paths[i]);
        if (npy_is_next(input))
            die(EXIT_REFUSED, "%s: a .npy array cannot be sorted together with text", input->name);
        text_append(text, input);
        input_close(input);
    }
}

static void make_typed_keys(const void *context, void *keys, size_t begin, size_t end)
{
    const struct numbers *numbers = context;
    size_t key_size = sortd_key_size(numbers->format->type);

    for (size_t i = begin; i < end; i++)
        word_set(keys, key_size, i - begin, numbers->words[i]);
}

/* Integers that are written from their keys, which spares the positions and the random reads. */
struct integers {
    const struct keying *keying;
    const void *keys;
};

static void render_integers(const void *context, struct sink *sink, size_t begin, size_t end)
{
    const struct integers *integers = context;
    size_t key_size = sortd_key_size(integers->keying->type);

    for (size_t rank = begin; rank < end; rank++) {
        __int128 value = keying_step(integers->keying, word_get(integers->keys, key_size, rank));

        sink_write_integer(sink, value < 0, (uint64_t)(value < 0 ? -value : value));
    }
}

static void write_values(struct submit *submit, const struct order *order)
{
    struct region values = {0};

    array_read(&submit->values, region_reserve(&values, submit->values.size_bytes));
    gather_words(&submit->values_output, order, values.data, submit->options.job.value_size_bytes);
    region_deinit(&values);
}

/* Gives an order, or just the sorted keys where the result can be written from those. */
static struct sorted sort_numbers(struct submit *submit, const struct numbers *numbers,
                                  struct keying *keying)
{
    const struct submit_options *options = &submit->options;
    sortd_job job = options->job;

    job.count = numbers->records.count;
    job.value_size_bytes = 0;
    if (job.key_type)
        return sorter_argsort(&submit->sorter, job, make_typed_keys, numbers);

    *keying = keying_choose(numbers, job.flags & SORTD_DESCENDING);
    job.key_type = keying->type;
    if (numbers->bare && keying->fixed && !options->argsort && !options->values_path)
        return sorter_sort(&submit->sorter, job, keying_make_keys, keying);

    struct sorted sorted = sorter_argsort(&submit->sorter, job, keying_make_keys, keying);

    if (!keying->fixed)
        ties_settle(&submit->sorter, keying, &sorted.order);
    return sorted;
}

static void sort_and_write(struct submit *submit, const struct numbers *numbers, struct top top)
{
    const struct records *records = &numbers->records;
    struct output *output = &submit->output;
    struct keying keying;
    struct sorted sorted = sort_numbers(submit, numbers, &keying);

    if (submit->options.values_path)
        write_values(submit, &sorted.order);
    if (submit->options.argsort) {
        gather_positions(output, &sorted.order);
    } else {
        output_write(output, top.byte_order_mark.begin, span_size(top.byte_order_mark));
        output_write(output, top.header.begin, span_size(top.header));
        if (sorted.keys)
            gather(output, records->count, records_mean_bytes(records), render_integers,
                   &(struct integers){&keying, sorted.keys});
        else
            gather_records(output, &sorted.order, records);
    }
    sorted_deinit(&sorted);
}

void submit_text(struct submit *submit, struct input *input)
{
    struct submit_options *options = &submit->options;
    struct text text = {0};
    struct numbers numbers;

    if (options->job.bit_high && !options->job.key_type)
        die(EXIT_USAGE, "--bits needs --type u32 or --type u64");
    read_text(&text, options->paths, input);

    struct top top = header_take(&text, &options->format);

    numbers_read(&numbers, &text, &options->format);
    submit_accept_count(submit, numbers.records.count);
    sort_and_write(submit, &numbers, top);
    numbers_deinit(&numbers);
    text_deinit(&text);
}
