/*
 * Merges sorted streams of records. Equal records come out in the order of their streams, so the
 * merge is stable. It runs on the main thread.
 */
#pragma once

#include "client/sortctl/base/memory.h"
#include "client/sortctl/io/block_writer.h"

/* What comes with each record. A spilled run stores it as it is. */
struct spill_header {
    uint64_t key; /* the smallest comes first */
    uint64_t tag; /* for the writer */
    uint32_t size_bytes;
    uint32_t long_key_bytes : 31; /* bytes just before the record, which order equal keys */
    uint32_t inexact : 1;         /* a record with the same keys may still differ from this one */
};

/* Orders two records like strcmp(), where their keys cannot. */
typedef int spill_compare_fn(const void *context, struct substr a, struct substr b);

typedef void spill_emit_fn(const void *context, struct output_block *block,
                           const struct spill_header *header, struct substr record);

/* The first member of a reader of one stream. */
struct merge_stream {
    /* Moves to the next record, and sets the fields below. False at the end. */
    bool (*next)(struct merge_stream *stream);

    /*
     * The current record. A reader that holds only the start of it loads it into spare, which the
     * streams share, so that many long records are never in memory at once.
     */
    struct substr (*record)(struct merge_stream *stream, struct region *spare);

    struct spill_header header;
    uint64_t segment_end; /* orders records before their keys do */
    size_t number;        /* set by the merge */
};

struct merge_rules {
    spill_compare_fn *compare; /* needed if any key is inexact */
    const void *context;
    uint64_t top_count; /* unless it is 0, the merge ends after this many records */
    bool unique;        /* drop a record that compare() finds equal to the last one written */
};

/* Has emit() write the records of all the streams in sort order, and returns how many it wrote. */
uint64_t merge_streams(const struct merge_rules *rules, struct merge_stream *const *streams,
                       size_t count, struct output *output, spill_emit_fn *emit,
                       const void *context);
