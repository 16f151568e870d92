#include "daemon/server/handle_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/server/connection_limits.h"

struct handle {
    uint64_t id;
    enum handle_kind kind;
    void *object;
    bool is_placed;
};

/* The sign is 1 or -1. */
static void counts_update(struct handle_counts *counts, const struct handle *entry, int sign)
{
    const struct buffer *buffer = entry->object;
    const struct reservation *reservation = entry->object;

    counts->counts[entry->kind] += sign;
    if (entry->kind == HANDLE_SEMAPHORE)
        return;
    if (entry->kind == HANDLE_RESERVATION)
        counts->reserved_bytes += sign * reservation->scratch->size_bytes;
    else if (buffer->kind == BUFFER_SHARED)
        counts->shared_bytes += sign * buffer->size_bytes;
    else
        counts->device_bytes += sign * buffer->size_bytes;
}

static void count_entry(struct handle_table *handles, const struct handle *entry, int sign)
{
    counts_update(&handles->held, entry, sign);
    counts_update(handles->totals, entry, sign);
}

static int compare_ids(const void *id, const void *entry)
{
    uint64_t a = *(const uint64_t *)id;
    uint64_t b = ((const struct handle *)entry)->id;

    return (a > b) - (a < b);
}

static struct handle *find_entry(const struct handle_table *handles, uint64_t id)
{
    if (!handles->entries)
        return NULL;
    return bsearch(&id, handles->entries, handles->entry_count, sizeof *handles->entries,
                   compare_ids);
}

bool handle_table_make_room(struct handle_table *handles, struct error *error)
{
    size_t count = handles->entry_count;

    if (count >= MAX_HANDLES_PER_CONNECTION)
        return error_set(error, ERROR_LIMIT,
                         "a connection may hold at most %d buffers, reservations and semaphores",
                         MAX_HANDLES_PER_CONNECTION);

    struct handle *entries = reallocarray(handles->entries, count + 1, sizeof *entries);
    if (!entries)
        return error_set(error, ERROR_NO_MEMORY, "the daemon is out of memory");
    handles->entries = entries;
    return true;
}

bool handle_table_add(struct handle_table *handles, enum handle_kind kind, void *object,
                      uint64_t *id)
{
    if (!object)
        return false;

    struct handle *entry = &handles->entries[handles->entry_count++];

    *id = ++handles->last_id;
    *entry = (struct handle){*id, kind, .object = object};
    count_entry(handles, entry, 1);
    return true;
}

void handle_table_mark_placed(struct handle_table *handles)
{
    handles->entries[handles->entry_count - 1].is_placed = true;
    handles->placed_count++;
}

static void remove_entry(struct handle_table *handles, struct handle *entry)
{
    struct handle *last = &handles->entries[--handles->entry_count];

    count_entry(handles, entry, -1);
    if (entry->kind == HANDLE_RESERVATION)
        reservation_free(entry->object);
    else if (entry->kind == HANDLE_SEMAPHORE)
        semaphore_unref(entry->object);
    else
        buffer_unref(entry->object);
    memmove(entry, entry + 1, (size_t)(last - entry) * sizeof *entry);
}

void handle_table_clear(struct handle_table *handles)
{
    while (handles->entry_count > 0)
        remove_entry(handles, &handles->entries[handles->entry_count - 1]);
    free(handles->entries);
    handles->entries = NULL;
    handles->placed_count = 0;
}

static bool is_buffer(const struct handle *entry, enum buffer_kind kind)
{
    return entry->kind == HANDLE_BUFFER && ((const struct buffer *)entry->object)->kind == kind;
}

bool handle_table_release(struct handle_table *handles, uint64_t id, struct error *error)
{
    struct handle *entry = find_entry(handles, id);
    if (!entry || entry->kind == HANDLE_RELEASED_EXPORT)
        return error_set(error, ERROR_INVALID,
                         "this connection has no buffer, reservation or semaphore %" PRIu64, id);

    handles->placed_count -= entry->is_placed;
    if (is_buffer(entry, BUFFER_EXPORTED)) {
        count_entry(handles, entry, -1);
        entry->kind = HANDLE_RELEASED_EXPORT;
        count_entry(handles, entry, 1);
        return true;
    }

    bool frees_memory = is_buffer(entry, BUFFER_DEVICE) || entry->kind == HANDLE_RESERVATION;

    remove_entry(handles, entry);
    if (frees_memory)
        store_wait_freed(handles->store);
    return true;
}

static void *find(const struct handle_table *handles, enum handle_kind kind, uint64_t id)
{
    struct handle *entry = find_entry(handles, id);

    return entry && entry->kind == kind ? entry->object : NULL;
}

struct buffer *handle_table_buffer(const struct handle_table *handles, uint64_t id)
{
    return find(handles, HANDLE_BUFFER, id);
}

const struct reservation *handle_table_reservation(const struct handle_table *handles, uint64_t id)
{
    return find(handles, HANDLE_RESERVATION, id);
}

struct semaphore *handle_table_semaphore(const struct handle_table *handles, uint64_t id)
{
    return find(handles, HANDLE_SEMAPHORE, id);
}
