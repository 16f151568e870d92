/*
 * Each series has one batch in memory. A round writes all that comes before the first of their
 * ends, and then the series that ran out read on. The entries are written from where they were
 * read: each thread finds where its share of the ranks starts in every series, and merges from
 * there.
 */
#include "client/sortctl/logs/stream/merge.h"

#include <stdlib.h>

#include "client/sortctl/logs/source.h"

/* The series share this much for their batches. */
#define READ_BYTES (24 * MIB)
#define MAX_BATCH_BYTES (3500 * KIB) /* With its slack, it fits two huge pages. */

struct merge_input {
    struct log_source source;
    struct record_batch batch;
    int64_t last_ns; /* of all that it has read */

    /* Positions in the batch: those from next to due_end are written in this round. */
    size_t next;
    size_t due_end;
    size_t end;
};

struct log_merger {
    const struct logs_options *options;
    struct record_writer *writer;
    struct merge_input *inputs;
    size_t count;
    uint64_t record_count;
};

static const int64_t *times_of(const struct merge_input *input)
{
    return (const int64_t *)input->batch.records.words;
}

/* The first position from next up to end whose instant is not before this one. */
static size_t lower_bound(const struct merge_input *input, size_t end, __int128 ns)
{
    size_t begin = input->next;

    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;

        if (times_of(input)[middle] < ns)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

static void read_batch(struct log_merger *merger, struct merge_input *input)
{
    const struct records *records = &input->batch.records;

    log_source_next(&input->source, &input->batch);
    for (size_t i = 0; i < input->source.text.file_count; i++) {
        const struct log_file *log = log_source_logs(&input->source)[i];

        if (!log_file_batch_is_ordered(&log->batch, &input->last_ns))
            die(EXIT_REFUSED, "%s: the file changed while it was being read", log->location.name);
    }
    input->next = 0;
    input->next = lower_bound(input, records->count, merger->options->since_ns);
    input->end = lower_bound(input, records->count, merger->options->until_ns);

    const struct entry_detail *details = records->details;
    size_t record_count = 0;

    for (size_t i = input->next; i < input->end; i++)
        record_count += details[i].kind == ENTRY_RECORD;
    merger->record_count += record_count;
}

static bool has_more(const struct log_merger *merger, const struct merge_input *input)
{
    return !input->source.text.is_last && input->last_ns < merger->options->until_ns;
}

/* Reads on where need be, and sets what is due. Returns how many entries that is. */
static size_t start_round(struct log_merger *merger)
{
    const struct merge_input *slowest = NULL;
    size_t count = 0;

    for (struct merge_input *input = merger->inputs; input < merger->inputs + merger->count;
         input++) {
        input->next = input->due_end;
        while (input->next == input->end && has_more(merger, input))
            read_batch(merger, input);
        if (has_more(merger, input) && (!slowest || input->last_ns < slowest->last_ns))
            slowest = input;
    }

    /* The slowest may have more at its last instant, and later series must wait for those. */
    for (struct merge_input *input = merger->inputs; input < merger->inputs + merger->count;
         input++) {
        input->due_end = slowest ? lower_bound(input, input->end,
                                               (__int128)slowest->last_ns + (input <= slowest))
                                 : input->end;
        count += input->due_end - input->next;
    }
    return count;
}

static size_t count_before(const struct log_merger *merger, __int128 ns)
{
    size_t count = 0;

    for (const struct merge_input *input = merger->inputs; input < merger->inputs + merger->count;
         input++)
        count += lower_bound(input, input->due_end, ns) - input->next;
    return count;
}

/* Sets each series' position to where it stands when so many entries of the round are written. */
static void find_positions(const struct log_merger *merger, size_t rank, size_t *positions)
{
    __int128 low_ns = INT64_MAX;
    __int128 high_ns = INT64_MIN;

    for (const struct merge_input *input = merger->inputs; input < merger->inputs + merger->count;
         input++) {
        if (input->next < input->due_end) {
            low_ns = MIN(low_ns, times_of(input)[input->next]);
            high_ns = MAX(high_ns, times_of(input)[input->due_end - 1]);
        }
    }
    while (rank && low_ns < high_ns) {
        __int128 middle_ns = high_ns - (high_ns - low_ns) / 2;

        if (count_before(merger, middle_ns) <= rank)
            low_ns = middle_ns;
        else
            high_ns = middle_ns - 1;
    }

    /* The entry at the rank has the instant low_ns. Among ties, earlier series come first. */
    size_t ties = rank - count_before(merger, low_ns);

    for (size_t i = 0; i < merger->count; i++) {
        const struct merge_input *input = &merger->inputs[i];
        size_t first = lower_bound(input, input->due_end, low_ns);

        positions[i] = MIN(first + ties, lower_bound(input, input->due_end, low_ns + 1));
        ties -= positions[i] - first;
    }
}

/* What a series' next entry is ordered by: its instant and then the series' index. */
typedef unsigned __int128 merge_key;

static inline merge_key key_at(const struct merge_input *input, size_t position, size_t index)
{
    if (position == input->due_end)
        return ~(merge_key)0;
    return (merge_key)((uint64_t)times_of(input)[position] ^ (uint64_t)INT64_MIN) << 64 | index;
}

static void write_entry(const struct annotator *annotator, struct output_block *block,
                        const struct record_batch *batch, size_t position)
{
    struct substr lines = records_get(&batch->records, position);

    if (annotator)
        annotator->write_record(annotator, block, batch, position);
    else
        block_write(block, lines.begin, substr_size(lines));
}

/* Node i of the tree is the smaller of nodes 2i and 2i + 1, and series s is node count + s. */
static void write_ranks(const void *context, struct output_block *block, size_t begin, size_t end)
{
    const struct log_merger merger = *(const struct log_merger *)context;
    const struct annotator *annotator = merger.writer->annotator;
    size_t positions[MAX_MERGED_SERIES] = {0};
    merge_key tree[2 * MAX_MERGED_SERIES] = {0};

    find_positions(&merger, begin, positions);
    for (size_t i = 0; i < merger.count; i++)
        tree[merger.count + i] = key_at(&merger.inputs[i], positions[i], i);
    for (size_t node = merger.count; node-- > 1;)
        tree[node] = MIN(tree[2 * node], tree[2 * node + 1]);

    for (merge_key key = tree[1]; begin < end; begin++) {
        size_t index = (size_t)key;
        const struct merge_input *input = &merger.inputs[index];
        size_t position = positions[index]++;

        key = key_at(input, position + 1, index);
        for (size_t node = merger.count + index; node > 1; node /= 2) {
            tree[node] = key;
            key = MIN(key, tree[node ^ 1]);
        }
        write_entry(annotator, block, &input->batch, position);
    }
}

static size_t mean_entry_bytes(const struct log_merger *merger)
{
    size_t size_bytes = 0;
    size_t count = 1;

    for (size_t i = 0; i < merger->count; i++) {
        size_bytes += merger->inputs[i].source.text.size_bytes;
        count += merger->inputs[i].batch.records.count;
    }
    return size_bytes / count * (merger->writer->annotator ? 2 : 1);
}

void merge_logs(struct pipeline *pipeline, struct log_list *list,
                const struct logs_options *options)
{
    struct log_merger merger = {options, &pipeline->writer, .count = log_list_count_series(list)};

    merger.inputs = allocate(merger.count, sizeof *merger.inputs);
    for (size_t i = 0, first = 0; i < merger.count; first = merger.inputs[i++].source.end) {
        merger.inputs[i] = (struct merge_input){
            {list, first, .end = log_list_series_end(list, first), SOURCE_EAGER},
            .last_ns = INT64_MIN};
        log_source_init(&merger.inputs[i].source, MIN(READ_BYTES / merger.count, MAX_BATCH_BYTES));
    }

    writer_write_headers(merger.writer);
    for (size_t count; (count = start_round(&merger));)
        write_blocks(&merger.writer->output, count, mean_entry_bytes(&merger), write_ranks,
                     &merger);

    for (size_t i = 0; i < merger.count; i++) {
        records_deinit(&merger.inputs[i].batch.records);
        text_abandon(&merger.inputs[i].source.text);
    }
    free(merger.inputs);
    pipeline->runner.count = merger.record_count;
}
