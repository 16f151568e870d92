#include "daemon/server/registry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/server/bounds.h"

struct registry_entry {
    uint64_t id;
    struct buffer *buffer;
};

static _Atomic uint64_t *holdings_bytes(struct holdings *holdings, const struct buffer *buffer)
{
    return buffer->kind == BUFFER_SHARED ? &holdings->shared_bytes : &holdings->device_bytes;
}

static void holdings_add(struct holdings *holdings, const struct buffer *buffer)
{
    holdings->buffer_count++;
    *holdings_bytes(holdings, buffer) += buffer->size_bytes;
}

static void holdings_remove(struct holdings *holdings, const struct buffer *buffer)
{
    holdings->buffer_count--;
    *holdings_bytes(holdings, buffer) -= buffer->size_bytes;
}

static int compare_ids(const void *id, const void *entry)
{
    uint64_t a = *(const uint64_t *)id;
    uint64_t b = ((const struct registry_entry *)entry)->id;

    return (a > b) - (a < b);
}

static struct registry_entry *find_entry(const struct registry *registry, uint64_t id)
{
    if (!registry->entries)
        return NULL;
    return bsearch(&id, registry->entries, registry->held.buffer_count, sizeof *registry->entries,
                   compare_ids);
}

/* Comes before the costly work of making a buffer, so that nothing can fail after it. */
static bool reserve_entry(struct registry *registry, struct error *error)
{
    size_t count = registry->held.buffer_count;

    if (count >= LIMIT_BUFFERS_PER_CONNECTION)
        return error_set(error, ERROR_LIMIT, "a connection may hold at most %d buffers",
                         LIMIT_BUFFERS_PER_CONNECTION);

    struct registry_entry *entries = reallocarray(registry->entries, count + 1, sizeof *entries);
    if (!entries)
        return error_set(error, ERROR_NO_MEMORY, "the daemon is out of memory");
    registry->entries = entries;
    return true;
}

static bool add_entry(struct registry *registry, struct buffer *buffer, uint64_t *id)
{
    if (!buffer)
        return false;
    *id = ++registry->last_id;
    registry->entries[registry->held.buffer_count] = (struct registry_entry){*id, buffer};
    holdings_add(&registry->held, buffer);
    holdings_add(registry->totals, buffer);
    return true;
}

static void remove_entry(struct registry *registry, struct registry_entry *entry)
{
    struct buffer *buffer = entry->buffer;
    struct registry_entry *end = registry->entries + registry->held.buffer_count;

    memmove(entry, entry + 1, (size_t)(end - entry - 1) * sizeof *entry);
    holdings_remove(&registry->held, buffer);
    holdings_remove(registry->totals, buffer);
    buffer_unref(buffer);
}

void registry_init(struct registry *registry, struct store *store, struct user *user,
                   struct holdings *totals)
{
    *registry = (struct registry){.store = store, .user = user, .totals = totals};
}

void registry_clear(struct registry *registry)
{
    while (registry->held.buffer_count > 0)
        remove_entry(registry, &registry->entries[registry->held.buffer_count - 1]);
    free(registry->entries);
    registry->entries = NULL;
}

bool registry_add_shared(struct registry *registry, int memfd, uint64_t size_bytes, uint64_t *id,
                         struct error *error)
{
    uint64_t inode;

    return store_admit(memfd, size_bytes, &inode, error) && reserve_entry(registry, error) &&
           add_entry(registry,
                     store_map(registry->store, registry->user, memfd, inode, size_bytes, error),
                     id);
}

bool registry_add_device(struct registry *registry, uint64_t size_bytes, uint64_t *id,
                         struct error *error)
{
    return reserve_entry(registry, error) &&
           add_entry(registry, store_allocate(registry->store, registry->user, size_bytes, error),
                     id);
}

bool registry_release(struct registry *registry, uint64_t id, struct error *error)
{
    struct registry_entry *entry = find_entry(registry, id);
    if (!entry)
        return error_set(error, ERROR_INVALID, "this connection has no buffer %" PRIu64, id);

    bool is_device = entry->buffer->kind == BUFFER_DEVICE;

    remove_entry(registry, entry);
    if (is_device)
        store_settle(registry->store);
    return true;
}

struct buffer *registry_find(const struct registry *registry, uint64_t id)
{
    struct registry_entry *entry = find_entry(registry, id);

    return entry ? entry->buffer : NULL;
}
