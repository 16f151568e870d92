/*
 * The host memory that one job is encoded in. It is a single lease, which includes any scratch that
 * the CPU sorts with: a job that held one lease and waited for another could deadlock.
 */
#pragma once

#include "common/thread_pool.h"
#include "daemon/cpu/arena.h"
#include "daemon/cpu/settings.h"

/* The back end that sorts the words, and the host memory and threads for the rest of the work. */
struct host_resources {
    struct backend *backend;
    struct backend *cpu; /* which may be the same */
    const struct cpu_settings *settings;
    struct arena *arena;
    struct thread_pool *pool;
};

/* The parts that a GPU may use come first. */
struct host_layout {
    uint64_t attached_bytes;
    uint64_t size_bytes;
};

/* Appends a part, and returns its offset. */
uint64_t host_layout_add(struct host_layout *layout, uint64_t size_bytes);

/* Ends the parts that a GPU may use. The next one starts a page. */
void host_layout_end_attached(struct host_layout *layout);

struct host_memory {
    const struct host_resources *resources;
    unsigned lane;
    struct arena_block *block; /* NULL if the memory is a reservation's */
    struct buffer buffer;      /* of which a GPU may use only the attached parts */
    struct outcome outcome;    /* of the back end's sorts so far */
};

/*
 * Uses `reserved` unless that is NULL, and otherwise waits for the memory of running jobs, if it
 * has to. The struct must not be moved afterwards.
 */
bool host_memory_init(struct host_memory *memory, const struct host_resources *resources,
                      unsigned lane, const struct host_layout *layout, void *reserved,
                      struct error *error);
void host_memory_deinit(struct host_memory *memory);

struct array host_memory_array(struct host_memory *memory, uint64_t offset_bytes,
                               uint64_t size_bytes);

static inline void *host_memory_at(const struct host_memory *memory, uint64_t offset_bytes)
{
    return (char *)memory->buffer.host + offset_bytes;
}

/* Copies the first size_bytes of an array. Either may be in GPU memory. */
bool host_memory_copy(struct host_memory *memory, struct array to, struct array from,
                      uint64_t size_bytes, struct error *error);

/* Runs a sort on the back end or on the CPU, and adds to the outcome. */
bool host_memory_sort(struct host_memory *memory, struct backend *backend, const struct job *job,
                      struct error *error);

/* Whether the host cannot address an array that is present. */
static inline bool array_is_on_gpu(const struct array *array)
{
    return array->buffer && !array->buffer->host;
}
