/*
 * The memory behind all clients' buffers: checked, mapped and attached here, and counted by
 * reference. Freeing takes tens of milliseconds a GiB, so the store's own thread does it, and any
 * thread may drop the last reference at no cost. Calls marked "slow" stay off the event loop.
 */
#pragma once

#include "daemon/server/quota.h"

struct buffer_store;

struct buffer_store *store_new(const struct backends *backends, struct error *error);

/* Only once every reference has been dropped. Accepts NULL. */
void store_free(struct buffer_store *store);

/* Slow. Checks that a descriptor can back a shared buffer of this size for as long as it lives. */
bool store_check_memfd(int memfd, uint64_t size_bytes, uint64_t *inode, struct error *error);

/*
 * Slow. Each gives a buffer with one reference, for which the user is charged until its memory is
 * gone. The caller keeps the checked descriptor.
 */
struct buffer *store_map(struct buffer_store *store, struct user *user, int memfd, uint64_t inode,
                         uint64_t size_bytes, struct error *error);
struct buffer *store_allocate(struct buffer_store *store, struct user *user, unsigned backend,
                              uint64_t size_bytes, struct error *error);

/* The same, for a buffer that the client can import. */
struct buffer *store_export(struct buffer_store *store, struct user *user, unsigned device,
                            uint64_t size_bytes, struct handout *handout, struct error *error);

/* Slow. Waits until the buffers that have no references now are gone. */
void store_wait_freed(struct buffer_store *store);

/* Both accept NULL. */
void buffer_ref(struct buffer *buffer);
void buffer_unref(struct buffer *buffer);
