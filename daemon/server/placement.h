/*
 * Chooses the device for a session's new buffers, semaphores and reservations, and creates them.
 *
 * `chosen` is the client's device, or ANY_DEVICE. A job uses the buffers of one device, so all that
 * the daemon places for a session goes to the same one, for as long as the session holds any of it.
 * The first of them goes to the least busy device. If it is to be exported, it goes to device 0
 * instead, since its importer must use the same GPU.
 *
 * Each call is slow. It adds what it creates to the session's table, and gives the id.
 */
#pragma once

#include "daemon/server/session.h"

struct buffer *place_buffer(struct session *session, unsigned chosen, uint64_t size_bytes,
                            uint64_t *id, struct error *error);
struct buffer *place_export(struct session *session, unsigned chosen, uint64_t size_bytes,
                            struct handout *handout, uint64_t *id, struct error *error);
struct semaphore *place_semaphore(struct session *session, unsigned chosen, struct handout *handout,
                                  uint64_t *id, struct error *error);

/* It goes where the largest job would. */
struct reservation *place_reservation(struct session *session, unsigned chosen,
                                      const struct job *largest, uint64_t *id, struct error *error);

/* Releases any handle. */
bool place_release(struct session *session, uint64_t id, struct error *error);
