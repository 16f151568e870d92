/*
 * The interface of a back end: the CPU sorter, a GPU, or a wrapper around one of them.
 *
 * A back end has lanes, each of which runs one job at a time. The scheduler gives every lane a
 * thread, so a back end is plain blocking code. Operations may be called from any thread, at once;
 * only those marked "quick" may be called from the event loop.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/error.h"
#include "daemon/gpu_export.h"
#include "daemon/job.h"

#define MAX_BATCH 16

#define MAX_DEVICES 16
#define MAX_BACKENDS (MAX_DEVICES + 1)
#define ANY_DEVICE UINT_MAX

enum backend_kind {
    BACKEND_CPU,
    BACKEND_GPU,
};

struct backend_usage {
    uint64_t memory_bytes;       /* device buffers and scratch, pooled scratch included */
    uint64_t memory_limit_bytes; /* the most that memory_bytes may reach */
    uint64_t plans;              /* in the cache now */
    uint64_t allocations;        /* of that memory, from the system, since the start */
};

struct backend {
    const struct backend_ops *ops;
    enum backend_kind kind;
    const char *device_name;
    unsigned lane_count;
    bool verifies;         /* every result, before it reports success */
    bool uses_host_memory; /* for its scratch and device buffers: the CPU, or an integrated GPU */

    /* Sorts of fewer keys, in host memory, are quicker on the CPU. */
    uint64_t worthwhile_count;

    struct sharing *sharing; /* NULL on the CPU */
};

struct backend_ops {
    /* Only once every job has ended and every buffer is detached. */
    void (*free)(struct backend *backend);

    /*
     * Prepares a shared buffer that the server has mapped, or gives a device buffer its zeroed
     * memory. A buffer is attached to one back end: a client's shared buffer to the first, and
     * imports.h brings it to the other GPUs. The CPU runs any job whose buffers all have host
     * memory, attached to it or not.
     */
    bool (*attach)(struct backend *backend, struct buffer *buffer, struct error *error);
    void (*detach)(struct backend *backend, struct buffer *buffer);

    /* Quick, and optional. The memory that a device buffer of this size takes, if that is more. */
    uint64_t (*footprint)(uint64_t size_bytes);

    /*
     * Builds all that this job needs at its count or any lower one, and says how much scratch that
     * takes. Such a job that brings its scratch then allocates nothing, and has its plan cached.
     * It may also differ in direction, and have a lower top_count or fewer segments.
     */
    bool (*prepare)(struct backend *backend, const struct job *largest, uint64_t *scratch_bytes,
                    struct error *error);

    /*
     * Quick. Whether the job could run here on an otherwise idle back end, and if not, why. The
     * error is ERROR_NO_MEMORY exactly if a job of fewer keys could.
     */
    bool (*accepts)(struct backend *backend, const struct job *job, struct error *error);

    /* Quick, and optional. Whether the job is too large to run here except in pieces. */
    bool (*splits)(struct backend *backend, const struct job *job);

    /*
     * Runs a job to its end, first waiting for memory that running jobs hold. It refuses a job that
     * it lacks the memory for, whether or not `accepts` was asked. After ERROR_DEVICE_LOST every
     * later job fails in the same way.
     */
    bool (*run)(struct backend *backend, unsigned lane, const struct job *job,
                struct outcome *outcome, struct error *error);

    /*
     * Quick, and optional. Whether it takes this job's 1- or 2-byte keys as they are. If not,
     * daemon/columns widens them on the host, and the back end sees a job of u32 keys.
     */
    bool (*takes_small_keys)(struct backend *backend, const struct job *job);

    /* Quick, and optional. Whether an accepted job gains by running in a batch. */
    bool (*batches)(struct backend *backend, const struct job *job);

    /*
     * Runs up to MAX_BATCH such jobs, which do not conflict, as one. They succeed or fail together,
     * except that ERROR_VERIFY_FAILED is only for those whose outcome is_wrong. After a refusal
     * they are untouched, and may still run one at a time.
     */
    bool (*run_batch)(struct backend *backend, unsigned lane, const struct job *const *jobs,
                      size_t count, struct outcome *outcomes, struct error *error);

    /* Gives pooled scratch back to the system. */
    void (*trim)(struct backend *backend);

    /* Quick. */
    struct backend_usage (*usage)(struct backend *backend);
};

/*
 * The GPUs, and then the CPU; at least one of either. Elsewhere a back end is known by its index
 * here. What clients call devices are the GPUs, or the CPU if there is none.
 */
struct backends {
    struct backend *list[MAX_BACKENDS];
    unsigned count;
};

static inline unsigned backends_device_count(const struct backends *backends)
{
    return backends->count -
           (backends->count > 1 && backends->list[backends->count - 1]->kind == BACKEND_CPU);
}

static inline uint64_t backend_footprint(const struct backend *backend, uint64_t size_bytes)
{
    return backend->ops->footprint ? backend->ops->footprint(size_bytes) : size_bytes;
}
