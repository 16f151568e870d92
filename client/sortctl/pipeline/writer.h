/* Writes the sorted records, from memory or from spilled runs, in the form that was asked for. */
#pragma once

#include "client/sortctl/jobs/runner.h"
#include "client/sortctl/pipeline/headers.h"
#include "client/sortctl/pipeline/source.h"
#include "client/sortctl/pipeline/spill.h"

/* Writes lines in the writer's place, to put something before each. Any thread may call it. */
struct annotator {
    void (*write_header)(const struct annotator *annotator, struct output_block *block,
                         const struct header_lines *header);
    void (*write_record)(const struct annotator *annotator, struct output_block *block,
                         const struct record_batch *batch, size_t position);

    /* The header's tag is the number of the record's file. */
    void (*write_merged)(const struct annotator *annotator, struct output_block *block,
                         const struct spill_header *header, struct substr record);
};

struct record_writer {
    bool positions;                    /* write each record's position in the input instead of it */
    const struct annotator *annotator; /* or NULL */
    size_t value_size_bytes;           /* unless 0, write each record's value to values_output */
    struct output output;
    struct output values_output;

    struct output_headers headers; /* added by the source, and written before the next record */
    size_t comments_written;
    bool wrote_table;
    bool wrote_anything;
};

/* Writes those that are new. The functions that write records call it first. */
void writer_write_headers(struct record_writer *writer);

void writer_write_batch(struct record_writer *writer, const struct record_batch *batch,
                        const struct sort_result *result);

/* What a run must keep with a record for the writer: its value, file number or position. */
static inline uint64_t writer_tag(const struct record_writer *writer,
                                  const struct record_batch *batch, size_t position)
{
    if (writer->value_size_bytes)
        return word_get(batch->values, writer->value_size_bytes, position);
    if (writer->annotator)
        return batch_file_number(batch, position);
    return batch->first_position + position;
}

void writer_write_merged(struct record_writer *writer, const struct spill *spill);
