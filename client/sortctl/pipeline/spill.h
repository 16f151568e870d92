/*
 * Sorted runs of records in a temporary file, and their merge. Equal records come out in the order
 * of their runs, so the whole sort is stable. Only the main thread calls these.
 */
#pragma once

#include "client/sortctl/arrays/segments.h"
#include "client/sortctl/base/byte_buffer.h"
#include "client/sortctl/pipeline/merge.h"
#include "client/sortctl/pipeline/records.h"

/* The caller sets the first group of fields, and zeroes the rest. */
struct spill {
    size_t budget_bytes;
    struct merge_rules rules;
    struct segment_list segments; /* borrowed: they count the records of all runs, end to end */

    /*
     * Unless it is 0, spill_merge() gives only this many records of each segment. The runs must
     * still hold them all, since a record's number is what tells its segment.
     */
    uint64_t top_per_segment;

    struct output file;
    struct spill_offset *run_ends;
    size_t run_count;
    uint64_t record_count;
};

void spill_deinit(struct spill *spill);

/*
 * Fills in the zeroed header of the record at a position, but for its sizes, and may append a long
 * key to the empty buffer. Runs on any thread.
 */
typedef void spill_describe_fn(const void *context, size_t position, struct spill_header *header,
                               struct byte_buffer *long_key);

void spill_add_run(struct spill *spill, const struct permutation *permutation,
                   const struct records *records, spill_describe_fn *describe, const void *context);

/* Adds the merge of some streams as a run. */
void spill_add_streams(struct spill *spill, struct merge_stream *const *streams, size_t count);

/* Merges runs until few enough are left for one last pass, which needs no more disk space. */
void spill_reduce(struct spill *spill);

/* Has emit() write every record, in sort order. It may be repeated, for another output. */
void spill_merge(const struct spill *spill, struct output *output, spill_emit_fn *emit,
                 const void *context);
