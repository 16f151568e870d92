/* The CPU back end's private memory, kept mapped between uses. Any thread may call it. */
#pragma once

#include <sys/queue.h>

#include "daemon/backend.h"

struct arena;

enum block_use {
    BLOCK_SCRATCH, /* returned when its job ends, so worth waiting for */
    BLOCK_BUFFER,  /* held for as long as a client likes */
};

struct arena_block {
    void *memory; /* page-aligned */
    uint64_t size_bytes;
    bool warm; /* it was used before: its pages are present, and hold another job's bytes */

    struct buffer buffer; /* see arena_attach() */

    /* The arena's own. */
    struct backend *attached_to;
    enum block_use use;
    uint64_t generation; /* of its lease */
    TAILQ_ENTRY(arena_block) link;
};

struct arena *arena_new(uint64_t limit_bytes, struct error *error);
void arena_free(struct arena *arena);

/* The size of the block that serves a request. */
uint64_t arena_size_class(uint64_t size_bytes);

/* Quick. Whether a block of this size could be had once the running jobs have ended. */
bool arena_admits(struct arena *arena, uint64_t size_bytes, struct error *error);

/* Waits for the scratch of running jobs if it has to, in the turn that budget.h gives it. */
struct arena_block *arena_acquire(struct arena *arena, enum block_use use, uint64_t size_bytes,
                                  struct error *error);
void arena_release(struct arena *arena, struct arena_block *block);

/*
 * Makes a held block's `buffer` a shared buffer of this back end, of at least size_bytes. Importing
 * memory is slow, so it stays attached for later jobs: trim the arena before freeing the back end.
 */
bool arena_attach(struct arena_block *block, struct backend *backend, uint64_t size_bytes,
                  struct error *error);

/* Unmaps every idle block. */
void arena_trim(struct arena *arena);

/* Quick. A scratch block counts as a plan. */
struct backend_usage arena_usage(struct arena *arena);
