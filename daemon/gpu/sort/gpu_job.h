/*
 * A job that is running on a lane and has its memory: where each of its arrays lies on the GPU, and
 * the dispatches that it has yet to record.
 */
#pragma once

#include "daemon/gpu/lane.h"
#include "daemon/gpu/sort/plan.h"

/* One of a job's arrays. It is sorted from `from` into `to`. An absent one has no allocation. */
struct gpu_array {
    uint32_t width_bytes;
    const struct array *upload;   /* into `from`; NULL if the input is there already, or absent */
    const struct array *download; /* NULL if `to` is the output itself, or none is wanted */
    struct location from;
    struct location to;
    struct location spare;
};

enum {
    GPU_ARRAY_KEYS,
    GPU_ARRAY_VALUES,
    GPU_ARRAY_BOUNDS, /* the segment offsets or the indirect count, which are inputs only */
    GPU_ARRAYS,
};

#define EACH_GPU_ARRAY(array, sort)                                                               \
    for (const struct gpu_array *(array) = (sort)->arrays; (array) < (sort)->arrays + GPU_ARRAYS; \
         (array)++)

struct gpu_job {
    const struct job *job;
    const struct plan *plan;
    struct lane *lane;
    struct command_stream *stream; /* for its kernels */
    struct gpu_array arrays[GPU_ARRAYS];
    struct location operation_scratch;
    struct location report;
    Push method_push;  /* as the method expects it, but for the buffers and the count */
    const char *fault; /* what --verify found wrong with its result, or NULL */
    struct dispatch_list list;
};

/* Whether it is a top-k that sorts only some candidates, and not all of its keys. */
static inline bool gpu_job_selects(const struct gpu_job *sort)
{
    return sort->job->count > sort->plan->sorted_count;
}

struct gpu_job gpu_job_of(struct lane *lane, struct command_stream *stream, size_t batch_index,
                          const struct job *job, const struct plan *plan,
                          const struct location scratch[SCRATCHES]);

/* Resets the push constants, so that the next dispatches see only the keys from begin to end. */
void gpu_job_set_range(struct gpu_job *sort, uint32_t begin, uint32_t end);

/* Adds all of the method, for the keys that the push constants name. */
void gpu_job_add_method(struct gpu_job *sort);

/* Adds a sort of the keys from begin to end. */
void gpu_job_add_sort(struct gpu_job *sort, uint32_t begin, uint32_t end);

/* Adds a copy of the first keys, or of their values. It ends early at an indirect count. */
void gpu_job_add_copy(struct gpu_job *sort, const struct gpu_array *array, struct location to,
                      struct location from, uint32_t count);

/* Adds a merge of the two runs that meet at `split` in `to`, into `spare` from begin to end. */
void gpu_job_add_merge(struct gpu_job *sort, uint32_t split, uint32_t begin, uint32_t end);

/* Records the dispatches that were added, into the submission that the stream has begun. */
bool gpu_job_record(struct gpu_job *sort, struct error *error);

/* Records a write of at most 64 KiB, which later kernels see. */
void gpu_job_write(struct gpu_job *sort, struct location to, const void *from, uint64_t size_bytes);

/* Runs all that was added or recorded, and reads what it wrote. */
bool gpu_job_read(struct gpu_job *sort, void *to, struct location from, uint64_t size_bytes,
                  struct error *error);
