/*
 * Each chunk is parsed into the slots of its own lines, assuming that a record starts where the
 * chunk does. Only a quoted line break makes that wrong. One pass on the main thread then parses
 * such chunks again, and closes the gaps left by lines that began no record.
 */
#include "client/sortctl/pipeline/records.h"

#include <stdlib.h>

#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/progress.h"

#define SHORT_LINE_BYTES 8

_Static_assert(2 * MAX_TEXT_BUDGET_BYTES - 1 <= UINT64_MAX >> RECORD_SIZE_BITS,
               "every offset fits a place");

struct records_parser {
    record_chunk_fn *parse;
    void *context;
    struct record_chunk *chunks;
    size_t chunk_count;
    size_t line_count;
};

/* A record but the first has a byte that is not blank. Counting those pays only for short lines. */
static size_t most_records(struct substr lines, size_t line_count)
{
    size_t count = 1;

    if (substr_size(lines) / SHORT_LINE_BYTES > line_count)
        return line_count;
    for (const char *at = lines.begin; at < lines.end; at++)
        count += (unsigned char)*at > ' ';
    return MIN(count, line_count);
}

/* Lists the text's chunks, less the files' headers. */
static void list_chunks(struct records_parser *parser, const struct text *text)
{
    const struct text_file *file = text->files;

    parser->chunks = allocate(text->chunk_count, sizeof *parser->chunks);
    for (size_t i = 0; i < text->chunk_count; i++) {
        struct text_chunk chunk = text->chunks[i];

        while (chunk.end > file->end)
            file++;
        if (chunk.end <= file->body)
            continue;

        struct substr lines = text_substr(text, MAX(chunk.begin, file->body), chunk.end);

        parser->chunks[parser->chunk_count++] =
            (struct record_chunk){file, lines, .first_slot = parser->line_count};

        size_t line_count = chunk.begin < file->body ? count_newlines(lines) : chunk.line_count;

        parser->line_count +=
            text->joins_blank_lines ? most_records(lines, line_count) : line_count;
    }
}

static void parse_chunks(void *context, size_t index, size_t end)
{
    for (const struct records_parser *parser = context; index < end; index++) {
        parser->parse(parser->context, &parser->chunks[index]);
        progress_add(substr_size(parser->chunks[index].lines));
    }
}

static void move_elements(void *array, size_t size, size_t to, const struct record_chunk *from)
{
    char *bytes = array;

    if (from->first_slot != to)
        memmove(bytes + to * size, bytes + from->first_slot * size, from->count * size);
}

static void append_chunk(struct records *records, const struct record_chunk *chunk)
{
    move_elements(records->places, sizeof *records->places, records->count, chunk);
    move_elements(records->words, sizeof *records->words, records->count, chunk);
    move_elements(records->details, RECORD_DETAIL_BYTES, records->count, chunk);
    records->count += chunk->count;
}

static void records_init(struct records *records, const struct text *text, size_t capacity)
{
    records->text = text;
    records->count = records->long_count = 0;
    pthread_mutex_init(&records->long_lock, NULL);
    records->places = region_reserve(&records->places_memory, capacity * sizeof *records->places);
    records->words = region_reserve(&records->words_memory, capacity * sizeof *records->words);
    records->details = region_reserve(&records->details_memory, capacity * RECORD_DETAIL_BYTES);
}

void records_parse(struct records *records, struct text *text, record_chunk_fn *parse,
                   record_chunk_fn *join, void *context)
{
    *records = (struct records){0};
    records_parse_again(records, text, parse, join, context);
}

void records_parse_again(struct records *records, struct text *text, record_chunk_fn *parse,
                         record_chunk_fn *join, void *context)
{
    struct records_parser parser = {parse, .context = context};
    const char *reached = text->bytes.data;

    list_chunks(&parser, text);
    records_init(records, text, parser.line_count);

    /* Neighbouring chunks share huge pages, and threads that touch one together each clear it. */
    size_t grain = MIN(parser.chunk_count / parallel_threads() / 4 + 1, 32);

    progress_phase("parsing", text->size_bytes);
    parallel_for(parser.chunk_count, grain, parse_chunks, &parser);

    for (size_t i = 0; i < parser.chunk_count; i++) {
        struct record_chunk chunk = parser.chunks[i];

        if (reached > chunk.lines.begin) {
            chunk = (struct record_chunk){
                chunk.file, {reached, chunk.lines.end}, .first_slot = chunk.first_slot};
            parse(context, &chunk);
        }
        if (join)
            join(context, &chunk);
        append_chunk(records, &chunk);
        reached = chunk.stop;
        if (chunk.incomplete) {
            text->leftover = chunk.stop;
            break;
        }
    }
    free(parser.chunks);
}

void records_deinit(struct records *records)
{
    region_deinit(&records->places_memory);
    region_deinit(&records->words_memory);
    region_deinit(&records->details_memory);
    free(records->long_records);
}

size_t records_add_long(struct records *records, struct substr record)
{
    if (substr_size(record) > text_max_record_bytes(records->text))
        die_record_too_long(records->text, record.begin);
    pthread_mutex_lock(&records->long_lock);
    size_t index = records->long_count++;
    records->long_records = reallocate(records->long_records, index + 1, sizeof record);
    records->long_records[index] = record;
    pthread_mutex_unlock(&records->long_lock);
    return index;
}
