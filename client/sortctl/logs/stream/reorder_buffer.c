/*
 * Entries stay in the sequence in which they came. That is roughly their order, so a search for
 * those that are due can pass over most groups.
 */
#include "client/sortctl/logs/stream/reorder_buffer.h"

/* Entries are moved once for as many that are taken, unless that would waste more than this. */
#define SPARE_BYTES (12 * MIB)

static struct held_entry *entries_of(const struct reorder_buffer *buffer)
{
    return (struct held_entry *)buffer->entries.data;
}

static int64_t *keys_of(const struct reorder_buffer *buffer)
{
    return (int64_t *)buffer->keys.data;
}

static int64_t *group_keys_of(const struct reorder_buffer *buffer)
{
    return (int64_t *)buffer->group_keys.data;
}

void reorder_buffer_deinit(struct reorder_buffer *buffer)
{
    region_deinit(&buffer->text.bytes);
    region_deinit(&buffer->entries);
    region_deinit(&buffer->keys);
    region_deinit(&buffer->group_keys);
    region_deinit(&buffer->due);
    region_deinit(&buffer->columns);
    radix_order_deinit(&buffer->order);
}

void reorder_buffer_reserve(struct reorder_buffer *buffer, size_t count, size_t size_bytes)
{
    count += buffer->count;
    region_reserve(&buffer->text.bytes, buffer->text.size_bytes + size_bytes + TEXT_SLACK_BYTES);
    region_reserve(&buffer->entries, count * sizeof(struct held_entry));
    region_reserve(&buffer->keys, count * sizeof(int64_t));
    region_reserve(&buffer->group_keys, howmany(count, REORDER_GROUP_ENTRIES) * sizeof(int64_t));
}

void reorder_buffer_copy_lines(struct reorder_buffer *buffer)
{
    size_t size_bytes = substr_size(buffer->uncopied);

    if (size_bytes)
        memmove(buffer->text.bytes.data + buffer->text.size_bytes - size_bytes,
                buffer->uncopied.begin, size_bytes);
    buffer->uncopied = (struct substr){0};
}

void reorder_buffer_compact(struct reorder_buffer *buffer)
{
    size_t count = buffer->count;
    size_t held_bytes = buffer->text.size_bytes - buffer->taken_bytes;

    if (buffer->taken_bytes < MAX(held_bytes / 3, MIN(held_bytes + MIB, SPARE_BYTES)))
        return;
    buffer->count = buffer->text.size_bytes = buffer->taken_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (keys_of(buffer)[i] == REORDER_TAKEN)
            continue;

        struct held_entry old = entries_of(buffer)[i];
        struct held_entry *entry =
            reorder_buffer_add(buffer, keys_of(buffer)[i],
                               text_substr(&buffer->text, old.offset, old.offset + old.size_bytes));

        old.offset = entry->offset;
        *entry = old;
    }
    reorder_buffer_copy_lines(buffer);
}

/* Lists the entries that are due, and returns how many there are. */
static size_t list_due(struct reorder_buffer *buffer, int64_t last_key)
{
    const int64_t *keys = keys_of(buffer);
    uint64_t first_held = (uint64_t)last_key + 1;
    size_t count = 0;

    for (size_t first = 0; first < buffer->count; first += REORDER_GROUP_ENTRIES) {
        int64_t *group_key = &group_keys_of(buffer)[first / REORDER_GROUP_ENTRIES];
        uint64_t min_lead = REORDER_TAKEN - first_held;

        if (*group_key > last_key)
            continue;

        size_t *due = region_reserve(&buffer->due, (count + REORDER_GROUP_ENTRIES) * sizeof *due);
        size_t end = MIN(first + REORDER_GROUP_ENTRIES, buffer->count);

        /* A key that is due wraps round to more than any other, so the loop has no branch. */
        for (size_t i = first; i < end; i++) {
            due[count] = i;
            count += keys[i] <= last_key;
            min_lead = MIN(min_lead, (uint64_t)keys[i] - first_held);
        }
        *group_key = (int64_t)(first_held + min_lead);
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

void reorder_buffer_take(struct reorder_buffer *buffer, int64_t last_key,
                         struct record_batch *batch)
{
    size_t count = list_due(buffer, MIN(last_key, REORDER_TAKEN - 1));
    uint64_t *places =
        region_reserve(&buffer->columns, count * (4 * sizeof *places + sizeof(uint32_t)));
    int64_t *keys = (int64_t *)places + 2 * count;
    uint32_t *file_numbers = (uint32_t *)(places + 4 * count);
    struct records *records = &batch->records;

    *records = (struct records){&buffer->text, count, places, .words = places + count,
                                .long_lock = PTHREAD_MUTEX_INITIALIZER};
    batch->file_numbers = file_numbers;
    for (size_t i = 0; i < count; i++) {
        size_t index = ((size_t *)buffer->due.data)[i];
        const struct held_entry *entry = &entries_of(buffer)[index];

        records_set(records, i,
                    text_substr(&buffer->text, entry->offset, entry->offset + entry->size_bytes));
        records->words[i] = (uint64_t)entry->instant_ns;
        keys[i] = keys_of(buffer)[index];
        file_numbers[i] = entry->file_number;
        buffer->taken_bytes += entry->size_bytes;
        keys_of(buffer)[index] = REORDER_TAKEN;
    }
    sort_taken(buffer, batch, keys, keys + count);
}
