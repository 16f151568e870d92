/*
 * Runs a command's sort jobs on the daemon, in device or shared buffers. It connects at the first
 * job, so bad input starts no daemon.
 */
#pragma once

#include "client/lib/sortd.h"
#include "client/sortctl/arrays/segments.h"
#include "client/sortctl/base/memory.h"

struct job_runner {
    const char *socket_path;
    sortd_algorithm algorithm;
    sortd_client *client;

    /* For --stats, which describes the first job. The pipeline sets the count of a whole text. */
    unsigned jobs;
    uint64_t count;
    sortd_outcome outcome;
};

void runner_deinit(struct job_runner *runner);

/* The --stats line. */
void runner_print_stats(const struct job_runner *runner, double total_ms);

/* A copy of the job that sorts each segment on its own. The segments must outlive it. */
sortd_job job_with_segments(sortd_job job, const struct segment_list *segments);

/* Fills the job's keys and values. It is called again if the job is retried in shared buffers. */
typedef void runner_load_fn(void *context, const sortd_job *job);

/*
 * Creates the job's buffers: for keys, and for values and indices if the job gives their size. Then
 * it calls load(), and sorts. job_free_buffers() frees the buffers.
 */
void runner_run(struct job_runner *runner, sortd_job *job, runner_load_fn *load, void *context);
void job_free_buffers(sortd_job *job);

/* A finished job's indices (or its keys, if it has none), its values, and the number of each. */
sortd_buffer *job_result(const sortd_job *job);
sortd_buffer *job_result_values(const sortd_job *job);
uint64_t job_result_count(const sortd_job *job);

/* Computes keys begin to end - 1 into the start of keys, on any thread. */
typedef void make_keys_fn(const void *context, void *keys, size_t begin, size_t end);

/* A job's result, in memory that the caller may change. */
struct sort_result {
    struct permutation permutation; /* if there are keys instead, only the count is set */
    void *keys;
    size_t key_size;
    __int128 key_offset; /* set by a keyer: a key plus this is the integer in its record */

    sortd_buffer *buffer;
    struct region copy;
};

/* Sorts keys that are computed on their way to the daemon. */
struct sort_result runner_sort(struct job_runner *runner, sortd_job job, make_keys_fn *make,
                               const void *context);
struct sort_result runner_argsort(struct job_runner *runner, sortd_job job, make_keys_fn *make,
                                  const void *context);

/*
 * The permutation that sorts the job's columns. They may lie in ordinary memory, which is copied,
 * or in the data of a runner_shared_buffer(), which is not. The caller frees such a buffer.
 */
struct sort_result runner_argsort_columns(struct job_runner *runner, sortd_job job);
sortd_buffer *runner_shared_buffer(struct job_runner *runner, size_t size_bytes);

void sort_result_deinit(struct sort_result *result);
