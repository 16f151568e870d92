/*
 * The buffers that one connection holds, by id, with a reference to each. One thread uses a
 * registry at a time. Calls marked "slow" stay off the event loop.
 */
#pragma once

#include <stddef.h>

#include "daemon/server/store.h"

/* What one connection holds, or all of them together. Any thread may read it. */
struct holdings {
    _Atomic uint64_t buffer_count;
    _Atomic uint64_t shared_bytes;
    _Atomic uint64_t device_bytes;
};

struct registry {
    struct store *store;
    struct user *user;
    struct holdings *totals;
    struct holdings held;
    struct registry_entry *entries; /* held.buffer_count of them, by rising id */
    uint64_t last_id;
};

void registry_init(struct registry *registry, struct store *store, struct user *user,
                   struct holdings *totals);

/* Releases every buffer. It may be called again. */
void registry_clear(struct registry *registry);

/* Slow. The caller keeps the descriptor. */
bool registry_add_shared(struct registry *registry, int memfd, uint64_t size_bytes, uint64_t *id,
                         struct error *error);
bool registry_add_device(struct registry *registry, uint64_t size_bytes, uint64_t *id,
                         struct error *error);

/* Slow. A device buffer that no job holds has given its memory back when this returns. */
bool registry_release(struct registry *registry, uint64_t id, struct error *error);

/* NULL for an id that the connection does not hold. */
struct buffer *registry_find(const struct registry *registry, uint64_t id);
