/*
 * Blocks come in size classes, and idle ones are listed most recently used first. The blocks in use
 * and the idle ones together stay within the limit. Mapping and unmapping are slow, so they happen
 * outside the lock.
 */
#include "daemon/cpu/arena.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "daemon/budget.h"
#include "daemon/util.h"

#define SMALLEST_BLOCK_BYTES (64 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define CLASSES_PER_DOUBLING 8
#define MAX_IDLE_BLOCKS 64

TAILQ_HEAD(block_list, arena_block);

struct arena {
    struct budget budget; /* its lock guards the rest */
    uint64_t mapped_bytes;
    uint64_t scratch_blocks;
    uint64_t allocations;

    struct block_list idle;
    unsigned idle_count;
};

/* Powers of two while they are small, then whole huge pages in finer steps. */
uint64_t arena_size_class(uint64_t size_bytes)
{
    uint64_t power = SMALLEST_BLOCK_BYTES;

    if (size_bytes > UINT64_MAX / 2)
        return size_bytes;
    while (power < size_bytes)
        power *= 2;
    if (power <= HUGE_PAGE_BYTES)
        return power;
    return round_up(size_bytes, max_u64(power / 2 / CLASSES_PER_DOUBLING, HUGE_PAGE_BYTES));
}

static struct arena_block *block_new(uint64_t size_bytes, struct error *error)
{
    struct arena_block *block = calloc(1, sizeof *block);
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

static void block_detach(struct arena_block *block)
{
    if (block->attached_to)
        block->attached_to->ops->detach(block->attached_to, &block->buffer);
    block->attached_to = NULL;
}

bool arena_attach(struct arena_block *block, struct backend *backend, uint64_t size_bytes,
                  struct error *error)
{
    if (block->attached_to == backend && block->buffer.size_bytes >= size_bytes)
        return true;

    block_detach(block);
    block->buffer = (struct buffer){BUFFER_SHARED, size_bytes, .host = block->memory};
    if (!backend->ops->attach(backend, &block->buffer, error))
        return false;
    block->attached_to = backend;
    return true;
}

static void block_list_free(struct block_list *list)
{
    for (struct arena_block *block = TAILQ_FIRST(list), *next; block; block = next) {
        next = TAILQ_NEXT(block, link);
        block_detach(block);
        munmap(block->memory, block->size_bytes);
        free(block);
    }
}

struct arena *arena_new(uint64_t limit_bytes, struct error *error)
{
    struct arena *arena = error_calloc(sizeof *arena, error);
    if (!arena)
        return NULL;

    budget_init(&arena->budget, limit_bytes);
    TAILQ_INIT(&arena->idle);
    return arena;
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    block_list_free(&arena->idle);
    free(arena);
}

/* The functions named *_locked are called with the lock held. */

static bool refuse_locked(const struct arena *arena, uint64_t size_bytes, struct error *error)
{
    return error_set(error, ERROR_NO_MEMORY,
                     "this needs %" PRIu64 " MiB of the daemon's memory; it may use %" PRIu64
                     " MiB, and buffers and reservations hold %" PRIu64 " MiB of that",
                     divide_up(size_bytes, MIB), arena->budget.limit_bytes / MIB,
                     arena->budget.pinned_bytes / MIB);
}

static void refund_locked(struct arena *arena, enum block_use use, uint64_t size_bytes,
                          uint64_t generation)
{
    if (use == BLOCK_BUFFER)
        budget_unpin(&arena->budget, size_bytes);
    else
        budget_return(&arena->budget, size_bytes, generation);
}

static void unlist_locked(struct arena *arena, struct arena_block *block)
{
    TAILQ_REMOVE(&arena->idle, block, link);
    arena->idle_count--;
    arena->scratch_blocks -= block->use == BLOCK_SCRATCH;
}

/* Takes the smallest idle block whose size lies within the bounds. */
static struct arena_block *reuse_locked(struct arena *arena, uint64_t min_bytes, uint64_t max_bytes)
{
    struct arena_block *best = NULL;

    for (struct arena_block *block = TAILQ_FIRST(&arena->idle); block;
         block = TAILQ_NEXT(block, link)) {
        if (block->size_bytes >= min_bytes && block->size_bytes <= max_bytes) {
            best = block;
            max_bytes = block->size_bytes - 1;
        }
    }
    if (best)
        unlist_locked(arena, best);
    return best;
}

/* Drops the oldest idle blocks until the arena is within bounds, unlocks, and unmaps them. */
static void evict_and_unlock(struct arena *arena, unsigned max_idle)
{
    struct block_list dropped = TAILQ_HEAD_INITIALIZER(dropped);

    while (arena->idle_count > max_idle || arena->mapped_bytes > arena->budget.limit_bytes) {
        struct arena_block *block = TAILQ_LAST(&arena->idle, block_list);

        unlist_locked(arena, block);
        arena->mapped_bytes -= block->size_bytes;
        TAILQ_INSERT_TAIL(&dropped, block, link);
    }
    pthread_mutex_unlock(&arena->budget.lock);
    block_list_free(&dropped);
}

bool arena_admits(struct arena *arena, uint64_t size_bytes, struct error *error)
{
    pthread_mutex_lock(&arena->budget.lock);
    bool admitted = budget_could_lease(&arena->budget, arena_size_class(size_bytes)) ||
                    refuse_locked(arena, size_bytes, error);
    pthread_mutex_unlock(&arena->budget.lock);
    return admitted;
}

/* Maps a block that is already charged to the arena, or takes the charge back. */
static struct arena_block *map_charged(struct arena *arena, enum block_use use, uint64_t size_bytes,
                                       uint64_t generation, struct error *error)
{
    struct arena_block *block = block_new(size_bytes, error);

    /* The system's limit may be lower than ours, as under RLIMIT_AS. */
    if (!block) {
        arena_trim(arena);
        block = block_new(size_bytes, error);
    }
    if (!block) {
        pthread_mutex_lock(&arena->budget.lock);
        arena->mapped_bytes -= size_bytes;
        arena->scratch_blocks -= use == BLOCK_SCRATCH;
        refund_locked(arena, use, size_bytes, generation);
        pthread_mutex_unlock(&arena->budget.lock);
    }
    return block;
}

struct arena_block *arena_acquire(struct arena *arena, enum block_use use, uint64_t size_bytes,
                                  struct error *error)
{
    uint64_t class_bytes = arena_size_class(size_bytes);
    uint64_t generation;

    pthread_mutex_lock(&arena->budget.lock);
    if (!budget_lease(&arena->budget, class_bytes, use == BLOCK_SCRATCH, &generation)) {
        refuse_locked(arena, size_bytes, error);
        pthread_mutex_unlock(&arena->budget.lock);
        return NULL;
    }

    /* Scratch is held briefly, so a roomier block that is warm beats a new one. */
    uint64_t max_bytes = use == BLOCK_SCRATCH ? 2 * class_bytes : class_bytes;
    struct arena_block *block = reuse_locked(arena, class_bytes, max_bytes);

    if (use == BLOCK_BUFFER)
        budget_pin(&arena->budget, class_bytes, generation);
    else if (block)
        budget_extend(&arena->budget, block->size_bytes - class_bytes, generation);
    arena->allocations += !block;
    arena->mapped_bytes += block ? 0 : class_bytes;
    arena->scratch_blocks += use == BLOCK_SCRATCH;
    evict_and_unlock(arena, MAX_IDLE_BLOCKS);

    if (!block)
        block = map_charged(arena, use, class_bytes, generation, error);
    if (block) {
        block->use = use;
        block->generation = generation;
    }
    return block;
}

void arena_release(struct arena *arena, struct arena_block *block)
{
    block->warm = true;

    pthread_mutex_lock(&arena->budget.lock);
    refund_locked(arena, block->use, block->size_bytes, block->generation);
    TAILQ_INSERT_HEAD(&arena->idle, block, link);
    arena->idle_count++;
    evict_and_unlock(arena, MAX_IDLE_BLOCKS);
}

void arena_trim(struct arena *arena)
{
    pthread_mutex_lock(&arena->budget.lock);
    evict_and_unlock(arena, 0);
}

struct backend_usage arena_usage(struct arena *arena)
{
    pthread_mutex_lock(&arena->budget.lock);
    struct backend_usage usage = {arena->mapped_bytes, arena->budget.limit_bytes,
                                  .plans = arena->scratch_blocks,
                                  .allocations = arena->allocations};
    pthread_mutex_unlock(&arena->budget.lock);
    return usage;
}
