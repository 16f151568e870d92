/* A fill_ function writes a range of a sorted batch, and an emit_ function one merged record. */
#include "client/sortctl/pipeline/writer.h"

_Static_assert(BLOCK_SHORT_BYTES <= TEXT_SLACK_BYTES, "a short record can be copied in one move");

struct writer_batch {
    const struct record_writer *writer;
    const struct record_batch *batch;
    const struct sort_result *result;
};

static void fill_headers(const void *context, struct output_block *block, size_t begin, size_t end)
{
    const struct record_writer *writer = context;
    const struct output_headers *headers = &writer->headers;

    for (size_t i = begin; i < end; i++) {
        size_t index = writer->comments_written + i;
        const struct header_lines *header =
            index < headers->comment_count ? &headers->comments[index] : &headers->table;

        /* A byte-order mark is only valid at the very start of the output. */
        if (i == 0 && !writer->wrote_anything)
            block_write(block, header->bytes, (size_t)(header->lines.begin - header->bytes));
        if (writer->annotator)
            writer->annotator->write_header(writer->annotator, block, header);
        else
            block_write(block, header->lines.begin, substr_size(header->lines));
    }
}

void writer_write_headers(struct record_writer *writer)
{
    bool has_table = writer->headers.table.file_name;
    size_t count = writer->headers.comment_count - writer->comments_written +
                   (has_table && !writer->wrote_table);

    if (count && !writer->positions)
        write_blocks(&writer->output, count, KIB, fill_headers, writer);
    writer->comments_written = writer->headers.comment_count;
    writer->wrote_table = has_table;
    writer->wrote_anything = true;
}

static void fill_records(const void *context, struct output_block *block, size_t begin, size_t end)
{
    const struct writer_batch *sorted = context;
    const struct records *records = &sorted->batch->records;
    const struct permutation permutation = sorted->result->permutation;
    const struct annotator *annotator = sorted->writer->annotator;

    for (size_t rank = begin; rank < end; rank++) {
        struct substr record = records_at_rank(&permutation, records, rank, end);

        if (annotator)
            annotator->write_record(annotator, block, sorted->batch,
                                    permutation_get(&permutation, rank));
        else
            block_write_padded(block, record.begin, substr_size(record));
    }
}

/* Writing integers from their sorted keys needs no permutation, and no random reads. */
static void fill_integers(const void *context, struct output_block *block, size_t begin, size_t end)
{
    const struct sort_result *result = ((const struct writer_batch *)context)->result;

    for (size_t rank = begin; rank < end; rank++) {
        __int128 value = result->key_offset + word_get(result->keys, result->key_size, rank);

        block_write_integer(block, value < 0, (uint64_t)(value < 0 ? -value : value));
    }
}

static void fill_positions(const void *context, struct output_block *block, size_t begin,
                           size_t end)
{
    const struct writer_batch *sorted = context;
    uint64_t first = sorted->batch->first_position;

    for (size_t rank = begin; rank < end; rank++)
        block_write_integer(block, false,
                            first + permutation_get(&sorted->result->permutation, rank));
}

static void fill_values(const void *context, struct output_block *block, size_t begin, size_t end)
{
    const struct writer_batch *sorted = context;
    size_t size = sorted->writer->value_size_bytes;
    uint64_t padded[BLOCK_SHORT_BYTES / sizeof(uint64_t)] = {0};

    for (size_t rank = begin; rank < end; rank++) {
        size_t position = permutation_get(&sorted->result->permutation, rank);

        padded[0] = word_get(sorted->batch->values, size, position);
        block_write_padded(block, padded, size);
    }
}

void writer_write_batch(struct record_writer *writer, const struct record_batch *batch,
                        const struct sort_result *result)
{
    struct writer_batch sorted = {writer, batch, result};
    size_t count = result->permutation.count;
    size_t item_bytes = records_mean_bytes(&batch->records) * (writer->annotator ? 2 : 1);

    if (writer->value_size_bytes)
        write_blocks(&writer->values_output, count, writer->value_size_bytes, fill_values, &sorted);
    writer_write_headers(writer);
    if (writer->positions)
        write_blocks(&writer->output, count, sizeof "12345678", fill_positions, &sorted);
    else if (result->keys)
        write_blocks(&writer->output, count, item_bytes, fill_integers, &sorted);
    else
        write_blocks(&writer->output, count, item_bytes, fill_records, &sorted);
}

static void emit_record(const void *context, struct output_block *block,
                        const struct spill_header *header, struct substr record)
{
    const struct record_writer *writer = context;

    if (writer->positions)
        block_write_integer(block, false, header->tag);
    else if (writer->annotator)
        writer->annotator->write_merged(writer->annotator, block, header, record);
    else
        block_write(block, record.begin, substr_size(record));
}

static void emit_value(const void *context, struct output_block *block,
                       const struct spill_header *header, struct substr record)
{
    const struct record_writer *writer = context;

    (void)record;
    block_write(block, &(uint64_t){header->tag}, writer->value_size_bytes);
}

void writer_write_merged(struct record_writer *writer, const struct spill *spill)
{
    if (writer->value_size_bytes)
        spill_merge(spill, &writer->values_output, emit_value, writer);
    writer_write_headers(writer);
    spill_merge(spill, &writer->output, emit_record, writer);
}
