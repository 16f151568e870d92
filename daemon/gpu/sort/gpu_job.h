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

/* What kernels tell the host; see gpu_job_await(). */
enum verdict {
    VERDICT_REMAINDER,    /* the method's remainder has work */
    VERDICT_NO_THRESHOLD, /* a top-k's threshold let too few keys through, or too many */
    VERDICTS,
};

struct gpu_job {
    const struct job *job;
    const struct plan *plan;
    struct lane *lane;
    struct command_stream *stream; /* for its kernels */
    struct gpu_array arrays[GPU_ARRAYS];
    struct location operation_scratch;
    struct location report;
    Push method_push;      /* as the method expects it, but for the buffers and the count */
    uint64_t output_count; /* how many elements of each output it writes */
    bool is_alone;         /* and not in a batch */
    bool is_idle;          /* all of its commands have run, and its stream has begun no more */
    bool is_delivered;     /* its operation's add_delivery() has added its kernel */
    const char *fault;     /* what --verify found wrong with its result, or NULL */
    struct dispatch_list list;
};

/* Whether it is a top-k that sorts only some candidates, and not all of its keys. */
static inline bool gpu_job_selects(const struct gpu_job *sort)
{
    return sort->job->count > sort->plan->sorted_count;
}

/* Whether its result is read again, by --verify or --tune corrupt, before any output is written. */
static inline bool gpu_job_is_checked(const struct gpu_job *sort)
{
    return sort->lane->tuning->verify || sort->lane->tuning->corrupt;
}

struct gpu_job gpu_job_of(struct lane *lane, struct command_stream *stream, size_t batch_index,
                          const struct job *job, const struct plan *plan,
                          const struct location scratch[SCRATCHES]);

/* The addresses of its arrays, from this position on. */
Buffers gpu_job_buffers(const struct gpu_job *sort, uint32_t position);

/* Resets the push constants, so that the next dispatches see only the keys from begin to end. */
void gpu_job_set_range(struct gpu_job *sort, uint32_t begin, uint32_t end);

/* Adds all of the method, for the keys that the push constants name. */
void gpu_job_add_method(struct gpu_job *sort);

/* Adds a sort of the keys from begin to end. */
void gpu_job_add_sort(struct gpu_job *sort, uint32_t begin, uint32_t end);

/* Adds a copy of the first keys and values, which ends early at an indirect count. */
void gpu_job_add_copy(struct gpu_job *sort, Arrays to, Arrays from, uint32_t count);

/* Adds a merge of the two runs that meet at `split` in `to`, into `spare` from begin to end. */
void gpu_job_add_merge(struct gpu_job *sort, uint32_t split, uint32_t begin, uint32_t end);

/* Records the dispatches that were added to each of these jobs, which share a stream. */
bool gpu_jobs_record(struct gpu_job *sorts, size_t count, struct error *error);

/* Runs all that was added, and leaves the job idle. The host may then read the lane's readback. */
bool gpu_job_drain(struct gpu_job *sort, struct error *error);

/*
 * Drains the job, and sets *is_set to whether a kernel set this verdict: a word of the readback,
 * which is quicker to read than any on the GPU.
 */
bool gpu_job_await(struct gpu_job *sort, enum verdict verdict, bool *is_set, struct error *error);
uint64_t gpu_job_verdict_address(const struct gpu_job *sort, enum verdict verdict);

/* Restores `arrays`, `method_push` and `is_delivered`, after kernels that did not do the job. */
void gpu_job_rewind(struct gpu_job *sort, const struct gpu_job *before);

/* Begins another submission, if the job is idle. */
bool gpu_job_resume(struct gpu_job *sort, struct error *error);

/* Records a write of at most 64 KiB, which later kernels see. */
void gpu_job_write(struct gpu_job *sort, struct location to, const void *from, uint64_t size_bytes);

/* Runs all that was added or recorded, and reads what it wrote. */
bool gpu_job_read(struct gpu_job *sort, void *to, struct location from, uint64_t size_bytes,
                  struct error *error);
