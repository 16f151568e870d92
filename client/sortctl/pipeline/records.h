/*
 * The records of one batch of text: where each lies, and what was parsed from it. Threads may set
 * different records at once, and may get them once all setting is over.
 */
#pragma once

#include <pthread.h>

#include "client/sortctl/io/text.h"

/* A place is an offset and a size in one word. A record too long for that is kept in a list. */
#define RECORD_SIZE_BITS 24
#define RECORD_LONG (((size_t)1 << RECORD_SIZE_BITS) - 1)

#define RECORD_DETAIL_BYTES 2
#define MAX_LINE_KINDS 16

/* How many items ahead to prefetch, so that the data has arrived when it is needed. */
#define FETCH_AHEAD ((size_t)24)

struct records {
    const struct text *text;
    size_t count;

    /* An element for each record. A source and its keyer agree on what the last two hold. */
    uint64_t *places;
    uint64_t *words; /* the key, or the bulk of it */
    void *details;   /* the rest, in RECORD_DETAIL_BYTES each */
    struct region places_memory;
    struct region words_memory;
    struct region details_memory;

    pthread_mutex_t long_lock;
    struct substr *long_records;
    size_t long_count;
};

/* Some lines of one file's body, and what a parser found in them. */
struct record_chunk {
    const struct text_file *file;
    struct substr lines;
    size_t first_slot; /* the parser sets records from this index on */

    size_t count;
    const char *last_record;
    const char *stop; /* where parsing ended, which is past the lines if a record goes on */
    bool incomplete;  /* it ended at a quote that the next batch may close */
    const char *first_line[MAX_LINE_KINDS]; /* of each kind that the parser wants to remember */
};

typedef void record_chunk_fn(void *context, struct record_chunk *chunk);

/*
 * Initialises the records from the bodies of a batch's files. parse() is called for the chunks on
 * all cores, and may be called again for one. join(), unless it is NULL, is then called for each
 * in turn, just before its records are appended to those that are counted.
 */
void records_parse(struct records *records, struct text *text, record_chunk_fn *parse,
                   record_chunk_fn *join, void *context);

/* The same for records that are zeroed or were parsed before. Their memory is used again. */
void records_parse_again(struct records *records, struct text *text, record_chunk_fn *parse,
                         record_chunk_fn *join, void *context);
void records_deinit(struct records *records);

static inline void note_first_line(const char **first_line, unsigned kind, const char *line)
{
    if (!first_line[kind])
        first_line[kind] = line;
}

/* For records_set(). */
size_t records_add_long(struct records *records, struct substr record);

static inline void records_set(struct records *records, size_t index, struct substr record)
{
    size_t size = MIN(substr_size(record), RECORD_LONG);
    size_t where = size == RECORD_LONG ? records_add_long(records, record)
                                       : (size_t)(record.begin - records->text->bytes.data);

    records->places[index] = where << RECORD_SIZE_BITS | size;
}

static inline struct substr records_at_place(const struct records *records, uint64_t place)
{
    size_t where = place >> RECORD_SIZE_BITS;
    size_t size = place & RECORD_LONG;

    if (size == RECORD_LONG)
        return records->long_records[where];
    return text_substr(records->text, where, where + size);
}

static inline struct substr records_get(const struct records *records, size_t index)
{
    return records_at_place(records, records->places[index]);
}

static inline size_t records_mean_bytes(const struct records *records)
{
    return records->text->size_bytes / MAX(records->count, 1);
}

/* GCC deletes a call to a function that only prefetches, unless it has inlined it first. */
#define PREFETCHING static inline __attribute__((always_inline))

PREFETCHING void records_prefetch(const struct records *records, size_t index)
{
    struct substr record = records_get(records, index);

    __builtin_prefetch(record.begin);
    __builtin_prefetch(record.begin + MAX(substr_size(record) / 2, TEXT_SLACK_BYTES - 1));
    __builtin_prefetch(record.end - 1);
}

/* The record at a rank, in a loop up to end. It prefetches the places and bytes of later ones. */
PREFETCHING struct substr records_at_rank(const struct permutation *permutation,
                                          const struct records *records, size_t rank, size_t end)
{
    if (rank + 2 * FETCH_AHEAD < end) {
        __builtin_prefetch(&records->places[permutation_get(permutation, rank + 2 * FETCH_AHEAD)]);
        records_prefetch(records, permutation_get(permutation, rank + FETCH_AHEAD));
    }
    return records_get(records, permutation_get(permutation, rank));
}
