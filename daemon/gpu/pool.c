#include "daemon/gpu/pool.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/util.h"

/* A job that has to allocate first frees what has lain idle this long: the work has changed. */
#define STALE_NS UINT64_C(1000000000)

/* Drivers may allow as few as 4096 allocations. */
#define MAX_IDLE_BLOCKS 256

struct pool {
    const struct device *device;
    uint64_t limit_bytes;

    pthread_mutex_t lock; /* never held during a Vulkan call */
    pthread_cond_t changed;
    uint64_t next_turn;
    uint64_t current_turn;

    uint64_t leased_bytes;
    uint64_t pinned_bytes;
    uint64_t idle_bytes;
    struct block *idle; /* the latest first */
};

struct pool *pool_new(const struct device *device, uint64_t limit_bytes, struct error *error)
{
    struct pool *pool = error_calloc(sizeof *pool, error);

    if (pool) {
        *pool = (struct pool){
            .device = device,
            .limit_bytes = limit_bytes,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .changed = PTHREAD_COND_INITIALIZER,
        };
    }
    return pool;
}

void pool_free(struct pool *pool)
{
    if (pool)
        pool_trim(pool);
    free(pool);
}

uint64_t pool_size_class(uint64_t size_bytes)
{
    if (size_bytes == 0 || size_bytes > UINT64_MAX / 2)
        return size_bytes;

    uint64_t octave = UINT64_C(1) << (63 - __builtin_clzll(size_bytes));
    uint64_t step = max_u64(min_u64(octave, MIB), octave / 32);
    return round_up(size_bytes, max_u64(step, 64 * KIB));
}

static uint64_t total_of(const uint64_t *sizes_bytes, size_t count)
{
    uint64_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += pool_size_class(sizes_bytes[i]);
    return total;
}

static bool has_room(const struct pool *pool, uint64_t need_bytes, struct error *error)
{
    if (need_bytes <= pool->limit_bytes - pool->pinned_bytes)
        return true;
    return error_set(error, ERROR_NO_MEMORY,
                     "too little GPU memory: %" PRIu64 " MiB are needed, and the limit is %" PRIu64
                     " MiB (--device-memory), of which device buffers hold %" PRIu64,
                     divide_up(need_bytes, MIB), pool->limit_bytes / MIB, pool->pinned_bytes / MIB);
}

bool pool_could_lease(struct pool *pool, const uint64_t *sizes_bytes, size_t count,
                      struct error *error)
{
    pthread_mutex_lock(&pool->lock);
    bool could = has_room(pool, total_of(sizes_bytes, count), error);
    pthread_mutex_unlock(&pool->lock);
    return could;
}

/* Counts the bytes as leased, once it is the caller's turn and they fit. Needs the lock. */
static bool reserve(struct pool *pool, uint64_t need_bytes, struct error *error)
{
    uint64_t turn = pool->next_turn++;

    while (turn != pool->current_turn ||
           (has_room(pool, need_bytes, error) &&
            pool->pinned_bytes + pool->leased_bytes + need_bytes > pool->limit_bytes))
        pthread_cond_wait(&pool->changed, &pool->lock);
    pool->current_turn++;
    pthread_cond_broadcast(&pool->changed);

    if (!has_room(pool, need_bytes, error))
        return false;
    pool->leased_bytes += need_bytes;
    return true;
}

/* Needs the lock. */
static struct block *take_idle(struct pool *pool, uint64_t size_bytes)
{
    for (struct block **link = &pool->idle; *link; link = &(*link)->next) {
        struct block *block = *link;

        if (block->size_bytes == size_bytes) {
            *link = block->next;
            pool->idle_bytes -= size_bytes;
            return block;
        }
    }
    return NULL;
}

/* Frees the idle blocks that are this old, or too many, or over the limit. */
static void evict(struct pool *pool, uint64_t age_ns)
{
    pthread_mutex_lock(&pool->lock);
    uint64_t room_bytes = pool->limit_bytes - pool->pinned_bytes - pool->leased_bytes;
    uint64_t now = now_ns();
    struct block **link = &pool->idle;

    pool->idle_bytes = 0;
    for (unsigned kept = 0; *link && kept < MAX_IDLE_BLOCKS; link = &(*link)->next, kept++) {
        if (now - (*link)->idle_since_ns >= age_ns ||
            pool->idle_bytes + (*link)->size_bytes > room_bytes)
            break;
        pool->idle_bytes += (*link)->size_bytes;
    }
    struct block *evicted = *link;
    *link = NULL;
    pthread_mutex_unlock(&pool->lock);

    for (struct block *next; evicted; evicted = next) {
        next = evicted->next;
        block_free(evicted);
    }
}

void pool_trim(struct pool *pool)
{
    evict(pool, 0);
}

static struct block *allocate(struct pool *pool, uint64_t size_bytes, struct error *error)
{
    evict(pool, STALE_NS);
    struct block *block = block_new_local(pool->device, size_bytes, error);
    if (block)
        return block;

    /* Other programs use the GPU too, so it can be full below the limit. */
    pool_trim(pool);
    return block_new_local(pool->device, size_bytes, error);
}

/* Makes the blocks idle, and takes their bytes off one of the pool's accounts. */
static void release(struct pool *pool, struct block **blocks, size_t count, uint64_t *account,
                    uint64_t size_bytes)
{
    pthread_mutex_lock(&pool->lock);
    for (size_t i = 0; i < count; i++) {
        if (blocks[i]) {
            blocks[i]->idle_since_ns = now_ns();
            blocks[i]->next = pool->idle;
            pool->idle = blocks[i];
            pool->idle_bytes += blocks[i]->size_bytes;
            blocks[i] = NULL;
        }
    }
    *account -= size_bytes;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
}

bool pool_lease(struct pool *pool, const uint64_t *sizes_bytes, size_t count, struct block **blocks,
                struct error *error)
{
    uint64_t need_bytes = total_of(sizes_bytes, count);

    pthread_mutex_lock(&pool->lock);
    bool reserved = reserve(pool, need_bytes, error);
    for (size_t i = 0; i < count; i++)
        blocks[i] = reserved ? take_idle(pool, pool_size_class(sizes_bytes[i])) : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!reserved)
        return false;

    for (size_t i = 0; i < count; i++) {
        if (sizes_bytes[i] == 0 || blocks[i])
            continue;
        blocks[i] = allocate(pool, pool_size_class(sizes_bytes[i]), error);
        if (!blocks[i]) {
            release(pool, blocks, count, &pool->leased_bytes, need_bytes);
            return false;
        }
    }
    return true;
}

void pool_return(struct pool *pool, struct block **blocks, size_t count)
{
    uint64_t size_bytes = 0;

    for (size_t i = 0; i < count; i++)
        size_bytes += blocks[i] ? blocks[i]->size_bytes : 0;
    release(pool, blocks, count, &pool->leased_bytes, size_bytes);
}

struct block *pool_pin(struct pool *pool, uint64_t size_bytes, struct error *error)
{
    struct block *block;

    if (!pool_lease(pool, &size_bytes, 1, &block, error))
        return NULL;

    pthread_mutex_lock(&pool->lock);
    pool->leased_bytes -= pool_size_class(size_bytes);
    pool->pinned_bytes += pool_size_class(size_bytes);
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    return block;
}

void pool_unpin(struct pool *pool, struct block *block)
{
    release(pool, &block, 1, &pool->pinned_bytes, block->size_bytes);
}

uint64_t pool_used_bytes(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    uint64_t used_bytes = pool->leased_bytes + pool->pinned_bytes + pool->idle_bytes;
    pthread_mutex_unlock(&pool->lock);

    /* A lease is counted a moment before the idle blocks that make way for it are freed. */
    return min_u64(used_bytes, pool->limit_bytes);
}

uint64_t pool_limit_bytes(const struct pool *pool)
{
    return pool->limit_bytes;
}
