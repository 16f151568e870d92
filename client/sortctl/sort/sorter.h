/*
 * Runs a command's sorts on the daemon, choosing where their arrays live. It connects at the first
 * sort, so bad input starts no daemon.
 */
#pragma once

#include "client/lib/sortd.h"
#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/segments.h"
#include "client/sortctl/io/gather.h"

struct sorter {
    const char *socket_path;
    sortd_algorithm algorithm;
    sortd_client *client;

    /* The first sort is the one that --stats describes. Whoever spills puts the count right. */
    unsigned jobs;
    uint64_t count;
    sortd_outcome outcome;
};

void sorter_deinit(struct sorter *sorter);

/* The --stats line. */
void sorter_print_stats(const struct sorter *sorter, double total_ms);

/* The job, confined to segments that outlive it. */
sortd_job sorter_segmented(sortd_job job, const struct segments *segments);

/* Fills the job's keys and values. It is called again if they have to move. */
typedef void sorter_load_fn(void *context, const sortd_job *job);

/*
 * Takes a job without buffers, gives it some for keys and, where it states their size, for values
 * and indices. Then it has them loaded, and sorts. sorter_release() frees the buffers.
 */
void sorter_run(struct sorter *sorter, sortd_job *job, sorter_load_fn *load, void *context);
void sorter_release(sortd_job *job);

/* Where a job that has run left its indices or else its keys, and its values, and how many. */
sortd_buffer *sorter_result(const sortd_job *job);
sortd_buffer *sorter_result_values(const sortd_job *job);
uint64_t sorter_result_count(const sortd_job *job);

/* Computes keys begin to end - 1 into the start of keys, on any thread. */
typedef void make_keys_fn(const void *context, void *keys, size_t begin, size_t end);

/* What came back, in memory that the caller may change. */
struct sorted {
    struct order order; /* of an argsort; of any other sort, only the count */
    void *keys;         /* of any other sort */

    sortd_buffer *buffer;
    struct region copy;
};

/* Sorts keys that are computed on their way to the daemon. */
struct sorted sorter_sort(struct sorter *sorter, sortd_job job, make_keys_fn *make,
                          const void *context);
struct sorted sorter_argsort(struct sorter *sorter, sortd_job job, make_keys_fn *make,
                             const void *context);
void sorted_deinit(struct sorted *sorted);
