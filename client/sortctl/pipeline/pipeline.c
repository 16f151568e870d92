/* The loop over batches, and the setting up and finishing that commands share. */
#include "client/sortctl/pipeline/pipeline.h"

#include "client/sortctl/base/progress.h"

struct pipeline_batch {
    struct pipeline *pipeline;
    const struct keyer *keyer;
    const struct record_batch *batch;
};

void pipeline_begin(struct pipeline *pipeline)
{
    struct record_writer *writer = &pipeline->writer;

    pipeline->began_ms = now_ms();
    output_open(&writer->output, pipeline->output_path);
    if (pipeline->values_output_path)
        output_open(&writer->values_output, pipeline->values_output_path);
    if (output_collides(&writer->output, &writer->values_output))
        die(EXIT_USAGE, "-o and --values-out name the same file");
    progress_start();
    progress_phase("reading", 0);
}

static void describe_record(const void *context, size_t position, struct spill_header *header,
                            struct byte_buffer *long_key)
{
    const struct pipeline_batch *current = context;
    const struct record_batch *batch = current->batch;
    const struct keyer *keyer = current->keyer;

    header->tag = writer_tag(&current->pipeline->writer, batch, position);

    /* Records outside all segments keep the key 0, so they stay where they are. */
    if (!segments_cover(&current->pipeline->segments, batch->first_position + position))
        return;
    if (keyer->long_key) {
        keyer->long_key(keyer, &batch->records, position, long_key);
        header->key = long_key->size ? substr_first_word(byte_buffer_substr(long_key)) : 0;
    } else {
        keyer->merge_key(keyer, &batch->records, position, header);
    }
}

/* Sorts a batch, and writes it if nothing can come before it. Otherwise it becomes a run. */
static void sort_batch(struct pipeline *pipeline, const struct keyer *keyer,
                       const struct record_batch *batch, struct spill *spill)
{
    const struct records *records = &batch->records;
    struct record_writer *writer = &pipeline->writer;
    bool writes_now = batch->precedes_rest && !spill->run_count;
    bool keys_suffice =
        writes_now && batch->plain_integers && !writer->positions && !writer->value_size_bytes;
    struct segment_list segments =
        segments_slice(&pipeline->segments, batch->first_position, records->count);
    sortd_job job = job_with_segments(keyer->job, &segments);

    job.count = records->count;
    if (!writes_now && spill->top_per_segment) {
        job.flags &= ~SORTD_TOP;
        job.top_count = 0;
    }

    struct sort_result result = keyer->sort(keyer, &pipeline->runner, job, records, keys_suffice);

    if (writes_now)
        writer_write_batch(writer, batch, &result);
    else
        spill_add_run(spill, &result.permutation, records, describe_record,
                      &(struct pipeline_batch){pipeline, keyer, batch});
    sort_result_deinit(&result);
    segments_deinit(&segments);
}

void pipeline_sort(struct pipeline *pipeline, source_next_fn *next, void *source,
                   const struct keyer *keyer, size_t budget_bytes)
{
    uint64_t top_count = keyer->job.flags & SORTD_TOP ? keyer->job.top_count : 0;
    bool has_segments = pipeline->segments.offset_count;
    struct spill spill = {
        .budget_bytes = budget_bytes,
        .rules = {.compare = keyer->compare,
                  .context = keyer,
                  .top_count = has_segments ? 0 : top_count,
                  .unique = keyer->unique},
        .segments = pipeline->segments,
        .top_per_segment = has_segments ? top_count : 0,
    };
    struct record_batch batch = {0};

    while (next(source, &batch)) {
        uint64_t count = batch.first_position + batch.records.count;

        sort_batch(pipeline, keyer, &batch, &spill);
        records_deinit(&batch.records);
        batch = (struct record_batch){.first_position = count};
    }
    if (spill.run_count) {
        spill_reduce(&spill);
        writer_write_merged(&pipeline->writer, &spill);
    }
    pipeline->runner.count = batch.first_position;
    spill_deinit(&spill);
}

void pipeline_end(struct pipeline *pipeline)
{
    if (pipeline->values_output_path)
        output_commit(&pipeline->writer.values_output);
    output_commit(&pipeline->writer.output);
    progress_stop();
    if (pipeline->print_stats)
        runner_print_stats(&pipeline->runner, now_ms() - pipeline->began_ms);
    headers_deinit(&pipeline->writer.headers);
    segments_deinit(&pipeline->segments);
    runner_deinit(&pipeline->runner);
}
