/*
 * The buffers, reservations and semaphores that one connection holds, by id. One thread uses a
 * table at a time. Calls marked "slow" stay off the event loop.
 */
#pragma once

#include <stddef.h>

#include "daemon/server/reservation.h"
#include "daemon/server/semaphore.h"

enum handle_kind {
    HANDLE_BUFFER,
    HANDLE_RESERVATION,
    HANDLE_SEMAPHORE,
    HANDLE_RELEASED_EXPORT, /* kept, since the client may still have it imported */
    HANDLE_KIND_COUNT,
};

/* What one connection holds, or all of them together. Any thread may read it. */
struct handle_counts {
    _Atomic uint64_t counts[HANDLE_KIND_COUNT];
    _Atomic uint64_t shared_bytes;
    _Atomic uint64_t device_bytes;
    _Atomic uint64_t reserved_bytes;
};

struct handle_table {
    struct buffer_store *store;
    struct handle_counts *totals; /* of all connections */
    struct handle_counts held;
    struct handle *entries; /* by rising id */
    size_t entry_count;
    uint64_t last_id;
    size_t placed_count; /* of the entries whose device the daemon chose */
};

/* Releases everything. It may be called again. */
void handle_table_clear(struct handle_table *handles);

/* Call it before the costly work of making an object, so that adding the object cannot fail. */
bool handle_table_make_room(struct handle_table *handles, struct error *error);

/* Takes over the object and gives its id. Returns false only if the object is NULL. */
bool handle_table_add(struct handle_table *handles, enum handle_kind kind, void *object,
                      uint64_t *id);

/* Counts the newest entry in placed_count, until it is released. */
void handle_table_mark_placed(struct handle_table *handles);

/* Slow. Device memory that no job holds, and that was never exported, is free when this returns. */
bool handle_table_release(struct handle_table *handles, uint64_t id, struct error *error);

/* NULL unless the connection holds one of that kind with this id. */
struct buffer *handle_table_buffer(const struct handle_table *handles, uint64_t id);
const struct reservation *handle_table_reservation(const struct handle_table *handles, uint64_t id);
struct semaphore *handle_table_semaphore(const struct handle_table *handles, uint64_t id);
