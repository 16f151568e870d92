/*
 * Holds copies of the entries that a stream has read, until they are due. Its memory is at most a
 * few MiB or a third more than what it holds. A zeroed one is empty.
 */
#pragma once

#include "client/sortctl/logs/stream/radix_order.h"
#include "client/sortctl/pipeline/source.h"

#define REORDER_GROUP_ENTRIES 256

/* The key of an entry that has been taken. */
#define REORDER_TAKEN INT64_MAX

struct held_entry {
    size_t offset; /* of its lines */
    uint32_t size_bytes;

    /* Set by the caller. */
    uint32_t ordinal; /* of its record in its file */
    int64_t instant_ns;
    uint32_t file_number;
    bool is_record;
};

struct reorder_buffer {
    struct text text; /* only its bytes are used: those of the entries, in their sequence */
    struct region entries;
    struct region
        keys; /* what each is sorted by: its instant, unless it was overdue when it came */
    struct region group_keys; /* the smallest key that is left in each group of entries */
    size_t count;
    size_t taken_bytes;
    struct substr uncopied; /* the lines that belong at the end of the text */
    bool is_interleaved; /* set by the caller if the entries of a record may not be side by side */

    /* The last batch that was taken. */
    struct region due; /* the index of each entry */
    struct region columns;
    struct radix_order order;
};

void reorder_buffer_deinit(struct reorder_buffer *buffer);

/* Makes room for so many more entries, with so many bytes in all. */
void reorder_buffer_reserve(struct reorder_buffer *buffer, size_t count, size_t size_bytes);

/* Lines that were added side by side are copied in one go. Call this after the last. */
void reorder_buffer_copy_lines(struct reorder_buffer *buffer);

static inline struct held_entry *reorder_buffer_add(struct reorder_buffer *buffer, int64_t key,
                                                    struct substr lines)
{
    size_t index = buffer->count++;
    struct held_entry *entry = (struct held_entry *)buffer->entries.data + index;
    int64_t *group_key = (int64_t *)buffer->group_keys.data + index / REORDER_GROUP_ENTRIES;

    if (lines.begin != buffer->uncopied.end) {
        reorder_buffer_copy_lines(buffer);
        buffer->uncopied.begin = lines.begin;
    }
    buffer->uncopied.end = lines.end;
    key = MIN(key, REORDER_TAKEN - 1);
    *group_key = index % REORDER_GROUP_ENTRIES ? MIN(*group_key, key) : key;
    ((int64_t *)buffer->keys.data)[index] = key;
    entry->offset = buffer->text.size_bytes;
    entry->size_bytes = (uint32_t)substr_size(lines);
    buffer->text.size_bytes += substr_size(lines);
    return entry;
}

/*
 * Removes the entries up to a key, and makes them a batch whose words are their instants. The
 * buffer's order sorts it by key, file and record. Both last until the next call of any function.
 */
void reorder_buffer_take(struct reorder_buffer *buffer, int64_t last_key,
                         struct record_batch *batch);

/* The entry that is at this position in that batch. */
static inline const struct held_entry *reorder_buffer_taken(const struct reorder_buffer *buffer,
                                                            size_t position)
{
    return (const struct held_entry *)buffer->entries.data + ((size_t *)buffer->due.data)[position];
}

/* Reuses the room of the entries that were taken, if that is worth moving the others for. */
void reorder_buffer_compact(struct reorder_buffer *buffer);
