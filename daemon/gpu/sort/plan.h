/*
 * A plan says how one job runs: its method, its operation, the kernels that those need, and the
 * size of each piece of scratch memory. Making one is arithmetic alone, and any thread may do it.
 */
#pragma once

#include "daemon/gpu/sort/methods/method.h"

enum scratch {
    SCRATCH_KEYS, /* for the result, unless the output itself can hold it */
    SCRATCH_VALUES,
    SCRATCH_SPARE_KEYS, /* that passes alternate with */
    SCRATCH_SPARE_VALUES,
    SCRATCH_INPUT_KEYS, /* for a copy of the input, unless that can go where the result will */
    SCRATCH_INPUT_VALUES,
    SCRATCH_OFFSETS,   /* for a copy of the segment offsets */
    SCRATCH_METHOD,    /* the State, and the tables that follow it */
    SCRATCH_OPERATION, /* laid out by the operation */
    SCRATCHES,
};

/* Keeps each table's rows on cache lines of their own. */
#define TABLE_ALIGNMENT 256

struct plan {
    struct pipeline_set *set;
    const struct method *method;
    const struct operation *operation;
    uint64_t kernels;      /* a KERNEL_BIT for each one that the job may run */
    uint64_t sorted_count; /* the most keys that the method sorts: all, or a top-k's candidates */
    uint64_t max_count;    /* that, rounded up to its size class */

    uint64_t scratch_bytes[SCRATCHES]; /* 0 for what the job does not need */
    uint64_t table_offset_bytes;       /* within SCRATCH_METHOD */
    uint64_t windows_offset_bytes;
    uint64_t chunks_offset_bytes;
    uint64_t levels_offset_bytes;

    /* From the tuning, except in the self-test. */
    uint64_t min_overlap_bytes; /* of keys, for their transfers to overlap their sorting */
    struct path_switches switches;
    bool addresses_host; /* kernels treat shared buffers as they do exported ones */

    bool avoids_reduce_scan; /* for long segments too, since it gave a wrong result */
};

enum operation_id {
    OPERATION_SORT,
    OPERATION_SEGMENTS,
    OPERATION_TOP,
    OPERATION_SEGMENT_TOPS,
    OPERATIONS,
};

struct gpu_job;

/* What a job uses its method for. The rows are in operations/. */
struct operation {
    enum operation_id id; /* rows with one id share a self-test, and are disabled together */
    const char *name;

    /* It sorts one array whose length the host knows, so it can run in a batch. */
    bool is_plain;
    bool is_indirect; /* only the GPU knows its count */

    /* Optional. How many of `count` keys the method may have to sort, if that is not all. */
    uint64_t (*sorted_count)(const struct job *job, uint64_t count, const struct tile_sizes *sizes);

    /* Optional. Adds to the plan's kernels, and sets the size of its SCRATCH_OPERATION. */
    void (*extend_plan)(struct plan *plan, const struct job *job, const struct tuning *tuning);

    /*
     * Adds the dispatches that leave the result in `to`, or in outputs that it has claimed. It may
     * first run some, and read what they found. ERROR_INVALID refuses the job, before any output is
     * written.
     */
    bool (*add_dispatches)(struct gpu_job *sort, struct error *error);

    /* Optional. Adds what turns a result that --verify has seen into the outputs' form. */
    void (*add_delivery)(struct gpu_job *sort);
};

/* The count that a job is planned for. Every job of one reservation has the same plan. */
uint64_t planned_count(const struct job *job);

uint64_t plan_sorted_count(const struct job *job, const struct operation *operation,
                           const struct tile_sizes *sizes);

struct plan plan_of(const struct job *job, struct pipeline_set *set, const struct method *method,
                    const struct operation *operation, const struct tuning *tuning);

/* The size of one buffer that holds all of the scratch, as a reservation's does. */
uint64_t plan_packed_bytes(const struct plan *plan);

/* Whether the array is in memory that a client can write, so kernels must not sort in it. */
static inline bool needs_copy(const struct array *array)
{
    return array->buffer && array->buffer->kind != BUFFER_DEVICE;
}
