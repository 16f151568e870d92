/*
 * Holds copies of the entries that a stream has read, until they are due. Its memory is about a
 * third more than what it holds. A zeroed one is empty.
 */
#pragma once

#include "client/sortctl/logs/stream/radix_order.h"
#include "client/sortctl/pipeline/source.h"

struct held_entry {
    int64_t key; /* what it is sorted by: its instant, unless it was overdue when it came */
    int64_t instant_ns;
    uint64_t offset : 40; /* this and the size are set by the buffer */
    uint64_t file_number : 24;
    uint32_t size_bytes : 31; /* 0 once it has been taken */
    uint32_t is_record : 1;
    uint32_t ordinal; /* of its record in its file */
};

/* Entries are due if they are before this, by key and then by file. */
struct reorder_limit {
    int64_t key;
    size_t end_file_number;
};

struct reorder_buffer {
    struct text text; /* only its bytes are used: those of the entries, in their sequence */
    struct region entries;
    struct region group_keys; /* the smallest key that is left in each group of entries */
    size_t count;
    size_t taken_bytes;
    bool is_interleaved; /* set by the caller if the entries of a record may not be side by side */

    /* The last batch that was taken. */
    struct region due;
    struct region columns;
    struct radix_order order;
};

void reorder_buffer_deinit(struct reorder_buffer *buffer);
void reorder_buffer_add(struct reorder_buffer *buffer, struct held_entry entry,
                        struct substr lines);

/*
 * Removes the entries that are due, and makes them a batch whose words are their instants. The
 * buffer's order sorts it by key, file and record. Both last until the next call of any function.
 */
void reorder_buffer_take(struct reorder_buffer *buffer, struct reorder_limit limit,
                         struct record_batch *batch);

/* The entry that is at this position in that batch. */
static inline const struct held_entry *reorder_buffer_taken(const struct reorder_buffer *buffer,
                                                            size_t position)
{
    return ((const struct held_entry *const *)buffer->due.data)[position];
}

/* Reuses the room of the entries that were taken, if that is worth moving the others for. */
void reorder_buffer_compact(struct reorder_buffer *buffer);
