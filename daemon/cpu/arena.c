/*
 * Blocks come in size classes, and idle ones are listed most recently used first. The blocks in use
 * and the idle ones together stay within the limit. Mapping and unmapping are slow, so they happen
 * outside the lock.
 */
#include "daemon/cpu/arena.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/util.h"

#define SMALLEST_BLOCK_BYTES (64 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define CLASSES_PER_DOUBLING 8
#define MOST_IDLE_BLOCKS 64

TAILQ_HEAD(block_list, block);

struct arena {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t limit_bytes;
    uint64_t mapped_bytes;
    uint64_t used_bytes[BLOCK_BUFFER + 1];
    uint64_t scratch_blocks;
    uint64_t allocations;

    struct block_list idle;
    unsigned idle_count;

    uint64_t next_ticket;
    uint64_t served_ticket;
};

/* Powers of two while they are small, then whole huge pages in finer steps. */
static uint64_t size_class(uint64_t size_bytes)
{
    uint64_t power = SMALLEST_BLOCK_BYTES;

    while (power < size_bytes)
        power *= 2;
    if (power <= HUGE_PAGE_BYTES)
        return power;
    return round_up(size_bytes, max_u64(power / 2 / CLASSES_PER_DOUBLING, HUGE_PAGE_BYTES));
}

static struct block *block_new(uint64_t size_bytes, struct error *error)
{
    struct block *block = calloc(1, sizeof *block);
    void *memory = MAP_FAILED;

    if (block)
        memory = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        error_format(error, ERROR_NO_MEMORY, "the daemon cannot map %" PRIu64 " MiB: %s",
                     divide_up(size_bytes, MIB), strerror(errno));
        free(block);
        return NULL;
    }

    /* A partition writes to thousands of places at once, more than the TLB holds small pages. */
    if (size_bytes >= HUGE_PAGE_BYTES)
        madvise(memory, size_bytes, MADV_HUGEPAGE);
    block->memory = memory;
    block->size_bytes = size_bytes;
    return block;
}

static void block_list_free(struct block_list *list)
{
    for (struct block *block = TAILQ_FIRST(list), *next; block; block = next) {
        next = TAILQ_NEXT(block, link);
        munmap(block->memory, block->size_bytes);
        free(block);
    }
}

struct arena *arena_new(uint64_t limit_bytes, struct error *error)
{
    struct arena *arena = calloc(1, sizeof *arena);
    if (!arena) {
        error_format(error, ERROR_NO_MEMORY, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&arena->lock, NULL);
    pthread_cond_init(&arena->changed, NULL);
    arena->limit_bytes = limit_bytes;
    TAILQ_INIT(&arena->idle);
    return arena;
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    block_list_free(&arena->idle);
    pthread_cond_destroy(&arena->changed);
    pthread_mutex_destroy(&arena->lock);
    free(arena);
}

/* The functions named *_locked are called with the lock held. */

static bool admits_locked(const struct arena *arena, uint64_t size_bytes, struct error *error)
{
    uint64_t room_bytes = arena->limit_bytes - arena->used_bytes[BLOCK_BUFFER];

    if (size_bytes <= room_bytes && size_class(size_bytes) <= room_bytes)
        return true;
    return error_set(error, ERROR_NO_MEMORY,
                     "this needs %" PRIu64 " MiB of the daemon's memory; it may use %" PRIu64
                     " MiB, and device buffers hold %" PRIu64 " MiB of that",
                     divide_up(size_bytes, MIB), arena->limit_bytes / MIB,
                     arena->used_bytes[BLOCK_BUFFER] / MIB);
}

static bool has_room_locked(const struct arena *arena, uint64_t size_bytes)
{
    return arena->used_bytes[BLOCK_SCRATCH] + arena->used_bytes[BLOCK_BUFFER] + size_bytes <=
           arena->limit_bytes;
}

static bool await_room_locked(struct arena *arena, uint64_t size_bytes, struct error *error)
{
    uint64_t ticket = arena->next_ticket++;
    bool admitted;

    while (ticket != arena->served_ticket)
        pthread_cond_wait(&arena->changed, &arena->lock);
    while ((admitted = admits_locked(arena, size_bytes, error)) &&
           !has_room_locked(arena, size_class(size_bytes)))
        pthread_cond_wait(&arena->changed, &arena->lock);

    arena->served_ticket++;
    pthread_cond_broadcast(&arena->changed);
    return admitted;
}

static void unlist_locked(struct arena *arena, struct block *block)
{
    TAILQ_REMOVE(&arena->idle, block, link);
    arena->idle_count--;
    arena->scratch_blocks -= block->use == BLOCK_SCRATCH;
}

/* Takes the smallest idle block whose size lies within the bounds. */
static struct block *reuse_locked(struct arena *arena, uint64_t least_bytes, uint64_t most_bytes)
{
    struct block *best = NULL;

    for (struct block *block = TAILQ_FIRST(&arena->idle); block; block = TAILQ_NEXT(block, link)) {
        if (block->size_bytes >= least_bytes && block->size_bytes <= most_bytes) {
            best = block;
            most_bytes = block->size_bytes - 1;
        }
    }
    if (best)
        unlist_locked(arena, best);
    return best;
}

/* Gives up the oldest idle blocks until the arena is within its bounds, unlocks, and unmaps them.
 */
static void shed_and_unlock(struct arena *arena, unsigned most_idle)
{
    struct block_list shed = TAILQ_HEAD_INITIALIZER(shed);

    while (arena->idle_count > most_idle || arena->mapped_bytes > arena->limit_bytes) {
        struct block *block = TAILQ_LAST(&arena->idle, block_list);

        unlist_locked(arena, block);
        arena->mapped_bytes -= block->size_bytes;
        TAILQ_INSERT_TAIL(&shed, block, link);
    }
    pthread_mutex_unlock(&arena->lock);
    block_list_free(&shed);
}

bool arena_admits(struct arena *arena, uint64_t size_bytes, struct error *error)
{
    pthread_mutex_lock(&arena->lock);
    bool admitted = admits_locked(arena, size_bytes, error);
    pthread_mutex_unlock(&arena->lock);
    return admitted;
}

/* Maps a block that is already charged to the arena, or takes the charge back. */
static struct block *map_charged(struct arena *arena, enum block_use use, uint64_t size_bytes,
                                 struct error *error)
{
    struct block *block = block_new(size_bytes, error);

    /* The system's limit may be lower than ours, as under RLIMIT_AS. */
    if (!block) {
        arena_trim(arena);
        block = block_new(size_bytes, error);
    }
    if (!block) {
        pthread_mutex_lock(&arena->lock);
        arena->mapped_bytes -= size_bytes;
        arena->used_bytes[use] -= size_bytes;
        arena->scratch_blocks -= use == BLOCK_SCRATCH;
        pthread_cond_broadcast(&arena->changed);
        pthread_mutex_unlock(&arena->lock);
    }
    return block;
}

struct block *arena_acquire(struct arena *arena, enum block_use use, uint64_t size_bytes,
                            struct error *error)
{
    pthread_mutex_lock(&arena->lock);
    if (!await_room_locked(arena, size_bytes, error)) {
        pthread_mutex_unlock(&arena->lock);
        return NULL;
    }

    /* Scratch is held briefly, so a roomier block that is warm beats a new one. */
    uint64_t class_bytes = size_class(size_bytes);
    uint64_t most_bytes = use == BLOCK_SCRATCH ? 2 * class_bytes : class_bytes;
    struct block *block = reuse_locked(arena, class_bytes, most_bytes);

    arena->allocations += !block;
    arena->mapped_bytes += block ? 0 : class_bytes;
    arena->used_bytes[use] += block ? block->size_bytes : class_bytes;
    arena->scratch_blocks += use == BLOCK_SCRATCH;
    shed_and_unlock(arena, MOST_IDLE_BLOCKS);

    if (!block)
        block = map_charged(arena, use, class_bytes, error);
    if (block)
        block->use = use;
    return block;
}

void arena_release(struct arena *arena, struct block *block)
{
    block->warm = true;

    pthread_mutex_lock(&arena->lock);
    arena->used_bytes[block->use] -= block->size_bytes;
    TAILQ_INSERT_HEAD(&arena->idle, block, link);
    arena->idle_count++;
    pthread_cond_broadcast(&arena->changed);
    shed_and_unlock(arena, MOST_IDLE_BLOCKS);
}

void arena_trim(struct arena *arena)
{
    pthread_mutex_lock(&arena->lock);
    shed_and_unlock(arena, 0);
}

struct backend_usage arena_usage(struct arena *arena)
{
    pthread_mutex_lock(&arena->lock);
    struct backend_usage usage = {arena->mapped_bytes, arena->limit_bytes,
                                  .plans = arena->scratch_blocks,
                                  .allocations = arena->allocations};
    pthread_mutex_unlock(&arena->lock);
    return usage;
}
