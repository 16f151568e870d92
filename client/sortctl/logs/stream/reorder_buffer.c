/*
 * Entries stay in the sequence in which they came. That is roughly their order, so a search for
 * those that are due can pass over most groups.
 */
#include "client/sortctl/logs/stream/reorder_buffer.h"

#define GROUP_ENTRIES 256
#define MIN_COMPACTED_BYTES MIB

static struct held_entry *entries_of(const struct reorder_buffer *buffer)
{
    return (struct held_entry *)buffer->entries.data;
}

static int64_t *group_keys_of(const struct reorder_buffer *buffer)
{
    return (int64_t *)buffer->group_keys.data;
}

void reorder_buffer_deinit(struct reorder_buffer *buffer)
{
    region_deinit(&buffer->text.bytes);
    region_deinit(&buffer->entries);
    region_deinit(&buffer->group_keys);
    region_deinit(&buffer->due);
    region_deinit(&buffer->columns);
    radix_order_deinit(&buffer->order);
}

/* Appends an entry whose lines are already in their place. */
static inline void append(struct reorder_buffer *buffer, struct held_entry entry)
{
    int64_t *group_key = &group_keys_of(buffer)[buffer->count / GROUP_ENTRIES];

    *group_key = buffer->count % GROUP_ENTRIES ? MIN(*group_key, entry.key) : entry.key;
    entry.offset = buffer->text.size_bytes;
    entries_of(buffer)[buffer->count++] = entry;
    buffer->text.size_bytes += entry.size_bytes;
}

void reorder_buffer_add(struct reorder_buffer *buffer, struct held_entry entry, struct substr lines)
{
    struct text *text = &buffer->text;
    size_t needed_bytes = text->size_bytes + substr_size(lines) + TEXT_SLACK_BYTES;

    if (needed_bytes > text->bytes.capacity_bytes)
        region_reserve(&text->bytes, needed_bytes);
    if (buffer->count % GROUP_ENTRIES == 0) {
        region_reserve(&buffer->entries, (buffer->count + GROUP_ENTRIES) * sizeof entry);
        region_reserve(&buffer->group_keys, (buffer->count / GROUP_ENTRIES + 1) * sizeof entry.key);
    }
    memcpy(text->bytes.data + text->size_bytes, lines.begin, substr_size(lines));
    entry.size_bytes = (uint32_t)substr_size(lines);
    append(buffer, entry);
}

void reorder_buffer_compact(struct reorder_buffer *buffer)
{
    char *bytes = buffer->text.bytes.data;
    size_t count = buffer->count;

    if (buffer->taken_bytes < MAX(buffer->text.size_bytes / 4, MIN_COMPACTED_BYTES))
        return;
    buffer->count = buffer->text.size_bytes = buffer->taken_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        struct held_entry entry = entries_of(buffer)[i];

        if (entry.size_bytes) {
            memmove(bytes + buffer->text.size_bytes, bytes + entry.offset, entry.size_bytes);
            append(buffer, entry);
        }
    }
}

/* Lists the entries that are due, and returns how many there are. */
static size_t list_due(struct reorder_buffer *buffer, struct reorder_limit limit)
{
    size_t count = 0;

    for (size_t first = 0; first < buffer->count; first += GROUP_ENTRIES) {
        int64_t *group_key = &group_keys_of(buffer)[first / GROUP_ENTRIES];
        int64_t min_key = INT64_MAX;

        if (*group_key > limit.key)
            continue;

        struct held_entry **due =
            region_reserve(&buffer->due, (count + GROUP_ENTRIES) * sizeof(void *));
        struct held_entry *end = entries_of(buffer) + MIN(first + GROUP_ENTRIES, buffer->count);

        for (struct held_entry *entry = entries_of(buffer) + first; entry < end; entry++) {
            bool is_held = entry->size_bytes;
            bool is_due = (entry->key < limit.key) | ((entry->key == limit.key) &
                                                      (entry->file_number < limit.end_file_number));

            due[count] = entry;
            count += is_held & is_due;
            min_key = MIN(min_key, is_held & !is_due ? entry->key : INT64_MAX);
        }
        *group_key = min_key;
    }
    return count;
}

/* keys has the entries' own, and minor_keys room for as many. */
static void sort_taken(struct reorder_buffer *buffer, const struct record_batch *batch,
                       const int64_t *keys, int64_t *minor_keys)
{
    size_t count = batch->records.count;

    radix_order_reset(&buffer->order, count);
    if (buffer->is_interleaved) {
        for (size_t i = 0; i < count; i++) /* Ordinals wrap, so take each from the first. */
            minor_keys[i] = (int32_t)(reorder_buffer_taken(buffer, i)->ordinal -
                                      reorder_buffer_taken(buffer, 0)->ordinal);
        radix_order_sort(&buffer->order, minor_keys);
    }
    for (size_t i = 0; i < count; i++)
        minor_keys[i] = batch->file_numbers[i];
    radix_order_sort(&buffer->order, minor_keys);
    radix_order_sort(&buffer->order, keys);
}

void reorder_buffer_take(struct reorder_buffer *buffer, struct reorder_limit limit,
                         struct record_batch *batch)
{
    size_t count = list_due(buffer, limit);
    uint64_t *places =
        region_reserve(&buffer->columns, count * (4 * sizeof *places + sizeof(uint32_t)));
    int64_t *keys = (int64_t *)places + 2 * count;
    uint32_t *file_numbers = (uint32_t *)(places + 4 * count);
    struct records *records = &batch->records;

    *records = (struct records){&buffer->text, count, places, .words = places + count,
                                .long_lock = PTHREAD_MUTEX_INITIALIZER};
    batch->file_numbers = file_numbers;
    for (size_t i = 0; i < count; i++) {
        struct held_entry *entry = ((struct held_entry **)buffer->due.data)[i];

        records_set(
            records, i,
            text_substr(&buffer->text, entry->offset, (size_t)entry->offset + entry->size_bytes));
        records->words[i] = (uint64_t)entry->instant_ns;
        keys[i] = entry->key;
        file_numbers[i] = entry->file_number;
        buffer->taken_bytes += entry->size_bytes;
        entry->size_bytes = 0;
    }
    sort_taken(buffer, batch, keys, keys + count);
}
