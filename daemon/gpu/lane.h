/* All that one thread needs to run a job on the GPU. Between jobs, none of its streams is busy. */
#pragma once

#include "daemon/backend.h"
#include "daemon/gpu/sort/dispatch_list.h"
#include "daemon/gpu/transfer.h"

struct lane {
    struct device *device;
    const struct tuning *tuning;
    struct command_stream quick;
    struct command_stream bulk;
    struct transfer up;
    struct transfer down;
    struct gpu_timer timer;
    struct allocation *readback; /* host memory, for lane_read() and for kernels to report to */
    struct allocation *reports;  /* a Report for each job of a batch */
    struct allocation *staging;  /* see lane_staging() */
    struct dispatch dispatches[MAX_BATCH][MAX_DISPATCHES];
};

/* A lane for work that belongs to no job: zeroing new buffers, and the self-test. */
struct shared_lane {
    struct lane lane;
    pthread_mutex_t lock;
};

/* The lane starts zeroed. */
bool lane_init(struct lane *lane, unsigned index, struct device *device,
               const struct tuning *tuning, struct error *error);
void lane_deinit(struct lane *lane);

/*
 * Cleans up after a job that failed part-way: waits until the GPU has finished with its memory, and
 * turns a refusal into a failure, since outputs may have been written. Always returns false.
 */
bool lane_abandon(struct lane *lane, struct error *error);

/*
 * Submits the commands that the stream is recording, and reads what their kernels wrote. Then it
 * begins the stream anew.
 */
bool lane_read(struct lane *lane, struct command_stream *stream, void *to, struct location from,
               uint64_t size_bytes, struct error *error);

/* Host memory of at least this size, for one job or batch. It grows as needed, and is kept. */
struct allocation *lane_staging(struct lane *lane, uint64_t size_bytes, struct error *error);

bool lane_copy(struct lane *lane, const struct array *to, const struct array *from,
               struct error *error);

bool lane_zero(struct lane *lane, const struct allocation *allocation, struct error *error);
