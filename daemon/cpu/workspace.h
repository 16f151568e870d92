/* The layout of one job's scratch, and all access to the client's keys and values. */
#pragma once

#include "daemon/cpu/cache_sort.h"
#include "daemon/cpu/settings.h"
#include "daemon/cpu/streaming_store.h"

/* More stripes than threads, so that a thread that is held up does not hold up the job. */
#define STRIPES_PER_WORKER 4

/* Records that are packed or unpacked at a time, in the first-level cache. */
#define BLOCK_RECORDS 512

#define MAX_CANDIDATE_LISTS 256

/* One thread's part of a range that is being partitioned. */
struct stripe {
    _Alignas(LINE_BYTES) size_t cursors[MAX_BUCKETS];
    struct ordinal_stats stats;
};

/* One thread's scratch. Its two spare arrays follow it, and also serve as its write buffers. */
struct worker_scratch {
    struct stripe stripe;
    struct bucket_map map; /* of the range that it is partitioning, alone or as the first worker */
    struct histograms histograms;
};

/* A job, or a part of it. Spans count from the start of the part. */
struct workspace {
    const struct job *job;
    size_t first; /* its position in the job */
    size_t count;
    size_t index_origin; /* the position in the job that an argsort's indices count from */
    size_t output_first; /* its position in the outputs */
    size_t output_count; /* records past these are never written */

    struct cpu_record_format format;
    const struct cpu_kernels *io_kernels; /* for packing and unpacking */
    size_t cache_records;
    bool streaming; /* whether it writes with streaming stores */

    /* For a top-k that is a small share of its input. The arrays then hold candidate lists. */
    size_t list_count;
    size_t list_records;

    unsigned worker_count;
    size_t worker_bytes;
    size_t spare_bytes;
    size_t array_bytes; /* 0 for a job that fits in the cache */

    char *arrays[2];
    char *workers;
    struct stripe *stripes; /* for ranges that several workers share */
    uint64_t *offsets;      /* room for the job's */

    /* For a top-k with segments: room for as many offsets again, and for a result in place. */
    uint64_t *output_offsets;
    char *result;
};

uint64_t workspace_scratch_bytes(const struct cpu_settings *settings, const struct job *job);

/* Enough for this job at any count up to its own, and for any top count. */
uint64_t workspace_max_scratch_bytes(const struct cpu_settings *settings,
                                     const struct job *largest);

/* scratch is page-aligned, and may hold anything. */
struct workspace workspace_init(const struct cpu_settings *settings, const struct job *job,
                                void *scratch);

/* The capacity of a candidate list, for a top-k of this many. */
size_t workspace_list_records(size_t output_count);

/* Gives it candidate lists, if its output_count is a small enough share of its count. */
void workspace_plan_lists(struct workspace *work);

/* Whether the job is a top-k with segments that would overwrite input which it has yet to read. */
bool workspace_needs_result(const struct job *job);

/* More records than this would keep one worker busy long after the others had finished. */
size_t workspace_max_alone(const struct workspace *work);

/* A part with all the scratch; and a part of at most workspace_max_alone(), for one worker. */
struct workspace workspace_part(const struct workspace *work, struct span span);
struct workspace workspace_part_alone(const struct workspace *work, struct span span,
                                      unsigned worker);

/*
 * For a job with the same records and no more of them. It has the same workers, and its two arrays
 * lie in `arrays`, which starts a line.
 */
struct workspace workspace_within(const struct workspace *work, const struct job *job,
                                  char *arrays);

struct worker_scratch *workspace_worker(const struct workspace *work, unsigned worker);
char *workspace_spare(const struct workspace *work, unsigned worker, unsigned which);

/* The least ordinal among the input's keys. */
uint64_t workspace_min_ordinal(const struct workspace *work, struct span span);

void workspace_read(const struct workspace *work, struct span span, char *records);
void workspace_write(const struct workspace *work, struct span span, const char *records);
