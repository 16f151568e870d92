/* The CPU back end's private memory, kept mapped between uses. Any thread may call it. */
#pragma once

#include <sys/queue.h>

#include "daemon/backend.h"

struct pool;

enum block_use {
    BLOCK_SCRATCH, /* returned when its job ends, so worth waiting for */
    BLOCK_BUFFER,  /* held for as long as a client likes */
};

struct block {
    void *memory; /* page-aligned */
    uint64_t size_bytes;
    bool warm; /* it was used before: its pages are present, and hold another job's bytes */

    /* The pool's own. */
    enum block_use use;
    TAILQ_ENTRY(block) link;
};

struct pool *pool_new(uint64_t limit_bytes, struct error *error);
void pool_free(struct pool *pool);

/* Quick. Whether a block of this size could be had once the running jobs have ended. */
bool pool_admits(struct pool *pool, uint64_t size_bytes, struct error *error);

/* Waits, first come first served, for the scratch of running jobs if it has to. */
struct block *pool_acquire(struct pool *pool, enum block_use use, uint64_t size_bytes,
                           struct error *error);
void pool_release(struct pool *pool, struct block *block);

/* Unmaps every idle block. */
void pool_trim(struct pool *pool);

/* Quick. A scratch block counts as a plan. */
struct backend_usage pool_usage(struct pool *pool);
