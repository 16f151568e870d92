#include "daemon/server/buffer_store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "daemon/imports.h"
#include "daemon/util.h"

struct stored_buffer {
    struct buffer buffer;
    struct buffer_store *store;
    struct backend *backend;
    struct charge charges[QUOTA_DEVICE_BYTES + 1]; /* the last is for its own device */
    _Atomic unsigned ref_count;
    STAILQ_ENTRY(stored_buffer) link;
};

struct buffer_store {
    struct backends backends;
    pthread_t reaper;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    STAILQ_HEAD(, stored_buffer) dropped;
    uint64_t dropped_total;
    uint64_t freed_total;
    bool closing;
};

/* Undoes as much of stored_prepare() as was done, short of attaching. */
static void stored_clear(struct stored_buffer *stored)
{
    imports_free(stored->buffer.imports);
    stored->buffer.imports = NULL;
    if (stored->buffer.kind == BUFFER_SHARED && stored->buffer.host)
        munmap(stored->buffer.host, stored->buffer.size_bytes);
    stored->buffer.host = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(stored->charges); i++)
        charge_refund(&stored->charges[i]);
}

static void *reaper_main(void *argument)
{
    struct buffer_store *store = argument;

    pthread_mutex_lock(&store->lock);
    while (!store->closing || !STAILQ_EMPTY(&store->dropped)) {
        struct stored_buffer *stored = STAILQ_FIRST(&store->dropped);

        if (!stored) {
            pthread_cond_wait(&store->changed, &store->lock);
            continue;
        }
        STAILQ_REMOVE_HEAD(&store->dropped, link);
        pthread_mutex_unlock(&store->lock);

        stored->backend->ops->detach(stored->backend, &stored->buffer);
        stored_clear(stored);
        free(stored);

        pthread_mutex_lock(&store->lock);
        store->freed_total++;
        pthread_cond_broadcast(&store->changed);
    }
    pthread_mutex_unlock(&store->lock);
    return NULL;
}

struct buffer_store *store_new(const struct backends *backends, struct error *error)
{
    struct buffer_store *store = error_calloc(sizeof *store, error);
    if (!store)
        return NULL;

    *store = (struct buffer_store){
        .backends = *backends,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .dropped = STAILQ_HEAD_INITIALIZER(store->dropped),
    };
    if (error_start_thread(&store->reaper, "reaper", reaper_main, store, error))
        return store;
    free(store);
    return NULL;
}

void store_free(struct buffer_store *store)
{
    if (!store)
        return;
    pthread_mutex_lock(&store->lock);
    store->closing = true;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
    pthread_join(store->reaper, NULL);
    free(store);
}

void store_wait_freed(struct buffer_store *store)
{
    pthread_mutex_lock(&store->lock);
    for (uint64_t target = store->dropped_total; store->freed_total < target;)
        pthread_cond_wait(&store->changed, &store->lock);
    pthread_mutex_unlock(&store->lock);
}

/*
 * The seal comes first: only memory files have seals, so no later call can hang on a client's own
 * file system, and the size cannot fall once it has been read. Touching a page past the end, or a
 * punched huge page when none is free, would be a SIGBUS.
 */
bool store_check_memfd(int memfd, uint64_t size_bytes, uint64_t *inode, struct error *error)
{
    int seals = fcntl(memfd, F_GET_SEALS);
    struct statfs file_system;
    struct stat status;

    if (seals < 0)
        return error_set(error, ERROR_INVALID, "the descriptor is not a memfd");
    if (!(seals & F_SEAL_SHRINK))
        return error_set(error, ERROR_INVALID, "the memfd is not sealed with F_SEAL_SHRINK");
    if (fstatfs(memfd, &file_system) < 0 || fstat(memfd, &status) < 0)
        return error_set(error, ERROR_FAILED, "cannot examine the memfd: %m");
    if (file_system.f_type != TMPFS_MAGIC)
        return error_set(error, ERROR_INVALID, "the memfd must not use MFD_HUGETLB");
    if ((uint64_t)status.st_size < size_bytes)
        return error_set(error, ERROR_INVALID,
                         "the memfd has %jd bytes, fewer than the %" PRIu64 " to be shared",
                         (intmax_t)status.st_size, size_bytes);
    *inode = status.st_ino;
    return true;
}

static bool stored_map(struct stored_buffer *stored, int memfd, struct error *error)
{
    uint64_t size_bytes = stored->buffer.size_bytes;
    void *host = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);

    if (host == MAP_FAILED && (errno == EPERM || errno == EACCES))
        return error_set(error, ERROR_INVALID, "the memfd is read-only, or sealed against writing");
    if (host == MAP_FAILED)
        return error_set(error, ERROR_NO_MEMORY, "cannot map %" PRIu64 " bytes: %m", size_bytes);
    stored->buffer.host = host;
    if (backends_device_count(&stored->store->backends) == 1)
        return true;
    stored->buffer.imports = imports_new(error);
    return stored->buffer.imports != NULL;
}

/* A sparse memfd can claim any size, and the daemon would be the one to fill it. */
static bool stored_charge_bytes(struct stored_buffer *stored, struct user *user,
                                struct error *error)
{
    uint64_t size_bytes = stored->buffer.size_bytes;

    if (stored->buffer.kind == BUFFER_SHARED)
        return charge_take(&stored->charges[QUOTA_SHARED_BYTES], user, QUOTA_SHARED_BYTES,
                           size_bytes, error);

    size_bytes = backend_footprint(stored->backend, size_bytes);
    if (stored->buffer.backend < backends_device_count(&stored->store->backends))
        return charge_take(&stored->charges[QUOTA_DEVICE_BYTES], user,
                           QUOTA_DEVICE_BYTES + stored->buffer.backend, size_bytes, error);

    /* Scratch on the CPU, beside a GPU, has its own limit, and also counts as shared memory. */
    return charge_take(&stored->charges[QUOTA_CPU_BYTES], user, QUOTA_CPU_BYTES, size_bytes,
                       error) &&
           charge_take(&stored->charges[QUOTA_SHARED_BYTES], user, QUOTA_SHARED_BYTES, size_bytes,
                       error);
}

static bool stored_prepare(struct stored_buffer *stored, struct user *user, int memfd,
                           struct error *error)
{
    struct backend *backend = stored->backend;
    struct buffer *buffer = &stored->buffer;

    if (buffer->size_bytes == 0)
        return error_set(error, ERROR_INVALID, "a buffer needs at least one byte");
    if (charge_take(&stored->charges[QUOTA_BUFFERS], user, QUOTA_BUFFERS, 1, error) &&
        (buffer->kind != BUFFER_EXPORTED ||
         charge_take(&stored->charges[QUOTA_EXPORTS], user, QUOTA_EXPORTS, 1, error)) &&
        stored_charge_bytes(stored, user, error) &&
        (buffer->kind != BUFFER_SHARED || stored_map(stored, memfd, error)) &&
        backend->ops->attach(backend, buffer, error))
        return true;
    stored_clear(stored);
    return false;
}

static struct buffer *store_add(struct buffer_store *store, struct user *user, struct buffer buffer,
                                int memfd, struct error *error)
{
    struct stored_buffer *stored = error_calloc(sizeof *stored, error);
    if (!stored)
        return NULL;

    *stored = (struct stored_buffer){.buffer = buffer,
                                     .store = store,
                                     .backend = store->backends.list[buffer.backend],
                                     .ref_count = 1};
    if (stored_prepare(stored, user, memfd, error))
        return &stored->buffer;

    /* What is lacking may belong to buffers that were released only just now. */
    if (error->code == ERROR_NO_MEMORY || error->code == ERROR_LIMIT) {
        store_wait_freed(store);
        if (stored_prepare(stored, user, memfd, error))
            return &stored->buffer;
    }
    free(stored);
    return NULL;
}

struct buffer *store_map(struct buffer_store *store, struct user *user, int memfd, uint64_t inode,
                         uint64_t size_bytes, struct error *error)
{
    struct buffer buffer = {.kind = BUFFER_SHARED, .size_bytes = size_bytes, .inode = inode};

    return store_add(store, user, buffer, memfd, error);
}

struct buffer *store_allocate(struct buffer_store *store, struct user *user, unsigned backend,
                              uint64_t size_bytes, struct error *error)
{
    struct buffer buffer = {.kind = BUFFER_DEVICE, .size_bytes = size_bytes, .backend = backend};

    return store_add(store, user, buffer, -1, error);
}

struct buffer *store_export(struct buffer_store *store, struct user *user, unsigned device,
                            uint64_t size_bytes, struct handout *handout, struct error *error)
{
    struct sharing *sharing = store->backends.list[device]->sharing;
    struct buffer wanted = {.kind = BUFFER_EXPORTED, .size_bytes = size_bytes, .backend = device};

    if (!sharing || !sharing->has_buffers) {
        error_format(error, ERROR_UNSUPPORTED, "%s; use a shared buffer",
                     sharing ? "this GPU's driver cannot export memory"
                             : "exporting a buffer needs a GPU, and the daemon runs on the CPU");
        return NULL;
    }

    struct buffer *buffer = store_add(store, user, wanted, -1, error);
    if (!buffer || sharing->ops->export_buffer(sharing, buffer, handout, error))
        return buffer;
    buffer_unref(buffer);
    return NULL;
}

void buffer_ref(struct buffer *buffer)
{
    if (buffer)
        CONTAINER_OF(buffer, struct stored_buffer, buffer)->ref_count++;
}

void buffer_unref(struct buffer *buffer)
{
    if (!buffer)
        return;

    struct stored_buffer *stored = CONTAINER_OF(buffer, struct stored_buffer, buffer);
    struct buffer_store *store = stored->store;

    if (--stored->ref_count > 0)
        return;
    pthread_mutex_lock(&store->lock);
    STAILQ_INSERT_TAIL(&store->dropped, stored, link);
    store->dropped_total++;
    pthread_cond_broadcast(&store->changed);
    pthread_mutex_unlock(&store->lock);
}
