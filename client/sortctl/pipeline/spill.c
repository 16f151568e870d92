/* All runs lie end to end in one file. A record is stored after its header and its long key. */
#include "client/sortctl/pipeline/spill.h"

#include <stdlib.h>
#include <unistd.h>

/* Each run is read through a buffer, its window. More runs than fit the budget take more passes. */
#define MIN_WINDOW_BYTES (64 * KIB)
#define MAX_WINDOW_BYTES (512 * KIB)
#define MIN_FAN_IN 16

/* A position in the file, as the number of bytes and of records before it. */
struct spill_offset {
    uint64_t bytes;
    uint64_t records;
};

struct spill_run_writer {
    const struct permutation *permutation;
    const struct records *records;
    spill_describe_fn *describe;
    const void *context;
};

static void write_record(const void *unused, struct output_block *block,
                         const struct spill_header *header, struct substr record)
{
    (void)unused;
    record.begin -= header->long_key_bytes;
    block_write(block, header, sizeof *header);
    block_write(block, record.begin, substr_size(record));
}

static void write_run(const void *context, struct output_block *block, size_t begin, size_t end)
{
    const struct spill_run_writer *writer = context;
    const struct records *records = writer->records;
    struct byte_buffer long_key = {0};

    for (size_t rank = begin; rank < end; rank++) {
        struct substr record = records_at_rank(writer->permutation, records, rank, end);
        struct spill_header header = {.size_bytes = (uint32_t)substr_size(record)};
        size_t soon = permutation_get(writer->permutation, MIN(rank + FETCH_AHEAD, end - 1));

        if (records->words) /* describe() reads them. */
            __builtin_prefetch(&records->words[soon]);
        if (records->details)
            __builtin_prefetch((const char *)records->details + soon * RECORD_DETAIL_BYTES);
        long_key.size = 0;
        writer->describe(writer->context, permutation_get(writer->permutation, rank), &header,
                         &long_key);
        header.long_key_bytes = (uint32_t)long_key.size;
        block_write(block, &header, sizeof header);
        if (long_key.size)
            block_write(block, long_key.data, long_key.size);
        block_write(block, record.begin, substr_size(record));
    }
    byte_buffer_deinit(&long_key);
}

static struct output *begin_run(struct spill *spill)
{
    if (!spill->run_count)
        output_open_scratch(&spill->file);
    return &spill->file;
}

static void end_run(struct spill *spill, uint64_t record_count)
{
    spill->record_count += record_count;
    spill->run_ends = reallocate(spill->run_ends, spill->run_count + 1, sizeof *spill->run_ends);
    spill->run_ends[spill->run_count++] =
        (struct spill_offset){(uint64_t)lseek(spill->file.fd, 0, SEEK_CUR), spill->record_count};
}

void spill_add_run(struct spill *spill, const struct permutation *permutation,
                   const struct records *records, spill_describe_fn *describe, const void *context)
{
    write_blocks(begin_run(spill), permutation->count,
                 records_mean_bytes(records) + sizeof(struct spill_header), write_run,
                 &(struct spill_run_writer){permutation, records, describe, context});
    end_run(spill, permutation->count);
}

void spill_add_streams(struct spill *spill, struct merge_stream *const *streams, size_t count)
{
    end_run(spill,
            merge_streams(&spill->rules, streams, count, begin_run(spill), write_record, NULL));
}

void spill_deinit(struct spill *spill)
{
    if (spill->run_count)
        close(spill->file.fd);
    free(spill->run_ends);
}

/* A run that is being read. Only the header of a record has to fit its window. */
struct spill_cursor {
    struct merge_stream stream;
    const struct segment_list *segments;
    uint64_t next;     /* the next record's number, among those of all runs */
    struct input file; /* its offset is that of the window */
    char *window;
    size_t window_bytes;
    size_t filled;
    size_t at; /* the current record's long key, from the window's start */
};

static size_t stored_bytes(const struct spill_header *header)
{
    return (size_t)header->long_key_bytes + header->size_bytes;
}

static void slide_window(struct spill_cursor *cursor)
{
    cursor->file.offset += cursor->at;
    cursor->at = 0;
    cursor->filled = MIN(cursor->window_bytes, input_unread_bytes(&cursor->file));
    input_read_at(&cursor->file, cursor->window, 0, cursor->filled);
}

static bool cursor_next(struct merge_stream *stream)
{
    struct spill_cursor *cursor = (struct spill_cursor *)stream;

    cursor->at += stored_bytes(&stream->header);
    if (cursor->at + sizeof stream->header > cursor->filled)
        slide_window(cursor);
    if (!cursor->filled)
        return false;
    memcpy(&stream->header, cursor->window + cursor->at, sizeof stream->header);
    cursor->at += sizeof stream->header;
    if (cursor->next >= stream->segment_end)
        stream->segment_end = segments_next_offset(cursor->segments, cursor->next);
    cursor->next++;
    return true;
}

static struct substr cursor_record(struct merge_stream *stream, struct region *spare)
{
    struct spill_cursor *cursor = (struct spill_cursor *)stream;
    size_t size = stored_bytes(&stream->header);
    char *bytes;

    if (size > cursor->window_bytes) {
        bytes = region_reserve(spare, size + TEXT_SLACK_BYTES);
        input_read_at(&cursor->file, bytes, cursor->at, size);
    } else {
        if (cursor->at + size > cursor->filled)
            slide_window(cursor);
        bytes = cursor->window + cursor->at;
    }
    return (struct substr){bytes + stream->header.long_key_bytes, bytes + size};
}

/* Returns how many records it wrote. */
static uint64_t merge_runs(const struct spill *spill, size_t first, size_t count,
                           struct output *output, spill_emit_fn *emit, const void *context)
{
    size_t share_bytes = MAX(spill->budget_bytes / 2 / count, MIN_WINDOW_BYTES);
    size_t window_bytes = MIN(share_bytes, MAX_WINDOW_BYTES);
    struct spill_cursor *cursors = allocate(count, sizeof *cursors);
    struct merge_stream **streams = allocate(count, sizeof(struct merge_stream *));
    char *windows = allocate(count * window_bytes + TEXT_SLACK_BYTES, 1);

    for (size_t i = 0; i < count; i++) {
        size_t run = first + i;
        struct spill_offset begin = run ? spill->run_ends[run - 1] : (struct spill_offset){0};

        cursors[i] = (struct spill_cursor){
            .stream = {cursor_next, .record = cursor_record},
            .segments = &spill->segments,
            .next = begin.records,
            .file = {.name = spill->file.name,
                     .fd = spill->file.fd,
                     .sized = true,
                     .offset = begin.bytes,
                     .end = spill->run_ends[run].bytes},
            .window = windows + i * window_bytes,
            .window_bytes = window_bytes,
        };
        streams[i] = &cursors[i].stream;
    }

    uint64_t emitted = merge_streams(&spill->rules, streams, count, output, emit, context);

    free(windows);
    free(streams);
    free(cursors);
    return emitted;
}

void spill_reduce(struct spill *spill)
{
    size_t fan_in = MAX(spill->budget_bytes / 2 / MIN_WINDOW_BYTES, MIN_FAN_IN);

    while (spill->run_count > fan_in) {
        struct spill longer = *spill;

        longer.run_ends = NULL;
        longer.run_count = longer.record_count = 0;
        for (size_t first = 0; first < spill->run_count; first += fan_in) {
            size_t count = MIN(fan_in, spill->run_count - first);

            end_run(&longer,
                    merge_runs(spill, first, count, begin_run(&longer), write_record, NULL));
        }
        spill_deinit(spill);
        *spill = longer;
    }
}

struct spill_top_filter {
    const struct spill *spill;
    spill_emit_fn *emit;
    const void *context;
    uint64_t *rank; /* of the next record */
};

static void emit_if_top(const void *context, struct output_block *block,
                        const struct spill_header *header, struct substr record)
{
    const struct spill_top_filter *filter = context;
    const struct spill *spill = filter->spill;

    if (segments_in_top(&spill->segments, (*filter->rank)++, spill->top_per_segment))
        filter->emit(filter->context, block, header, record);
}

void spill_merge(const struct spill *spill, struct output *output, spill_emit_fn *emit,
                 const void *context)
{
    struct spill_top_filter filter = {spill, emit, context, &(uint64_t){0}};

    if (spill->top_per_segment)
        merge_runs(spill, 0, spill->run_count, output, emit_if_top, &filter);
    else
        merge_runs(spill, 0, spill->run_count, output, emit, context);
}
