/*
 * A source reads input and yields it as batches of parsed records. numbers/source.c and
 * logs/source.c are sources.
 */
#pragma once

#include "client/sortctl/pipeline/records.h"

struct record_batch {
    struct records records;
    const void *values;           /* a payload for each record, or NULL */
    const uint32_t *file_numbers; /* for each record, or NULL if the text's files tell */
    bool plain_integers;          /* each record is just an integer in its shortest spelling */

    /*
     * No record of a later batch sorts before a record of this one, so it can be written at once.
     * A source of files sets this on its last batch, and a source that streams sets it on each.
     */
    bool precedes_rest;

    uint64_t first_position; /* set by the pipeline: the number of records in earlier batches */
};

static inline size_t batch_file_number(const struct record_batch *batch, size_t position)
{
    const struct records *records = &batch->records;

    if (batch->file_numbers)
        return batch->file_numbers[position];
    return text_file_at(records->text, records_get(records, position).begin)->number;
}

/*
 * Fills in a batch, and may block until it has one. The caller frees the records; the text
 * that they point to lasts until the next call. At the end, it frees its memory and returns false.
 */
typedef bool source_next_fn(void *source, struct record_batch *batch);
