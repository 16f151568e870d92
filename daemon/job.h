/*
 * A validated piece of work, passed from the server through the scheduler to a back end.
 *
 * Whoever receives a job trusts it: its arrays lie within their buffers and are aligned, and an
 * output is either exactly its own input or overlaps no other array of the job.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/buffer.h"
#include "daemon/error.h"
#include "daemon/key.h"

/* Numbered as Algorithm is in sortd.proto. */
enum algorithm {
    ALGORITHM_AUTO,
    ALGORITHM_CPU,
    ALGORITHM_ONESWEEP,
    ALGORITHM_HYBRID,
    ALGORITHM_REDUCE_SCAN,
    ALGORITHM_BITONIC,
    ALGORITHM_COUNT,
};

extern const char *const algorithm_names[ALGORITHM_COUNT];

/* Absent when buffer is NULL. */
struct array {
    struct buffer *buffer;
    uint64_t offset_bytes;
    uint64_t size_bytes;
};

enum job_kind {
    JOB_SORT,
    JOB_COPY, /* from keys to keys_out, which do not overlap; no other field is used */
};

/* What each of a job's arrays is for. The values match struct job's named arrays, one for one. */
enum array_role {
    ARRAY_KEYS,
    ARRAY_KEYS_OUT,
    ARRAY_VALUES,
    ARRAY_VALUES_OUT,
    ARRAY_SEGMENTS,
    ARRAY_COUNT_SOURCE,
    ARRAY_SCRATCH,
    JOB_ARRAY_COUNT,
};

enum array_content {
    CONTENT_OTHER, /* its size does not follow the job's count */
    CONTENT_KEYS,
    CONTENT_VALUES,
};

struct array_traits {
    const char *name; /* in messages */
    enum array_content content;
    bool is_output;        /* the job writes it */
    enum array_role input; /* of an output: the one array that it may be the same as */
};

extern const struct array_traits array_traits[JOB_ARRAY_COUNT];

#define MAX_COLUMNS 32

/* A position in a table then takes four bytes. */
#define MAX_TABLE_ROWS UINT32_MAX

/* Numbered as ColumnKind is in sortd.proto. */
enum column_kind {
    COLUMN_NUMBERS = 1,
    COLUMN_STRINGS,
    COLUMN_FIXED_STRINGS,
};

enum {
    COLUMN_ARRAY_COUNT = 4
};

/* One key column, as Column in sortd.proto describes it. */
struct column {
    enum column_kind kind;
    enum key_type key_type; /* of numbers */
    bool descending;
    uint32_t element_bytes; /* of a number, a fixed string or an offset */
    uint64_t validity_offset_bits;

    union {
        struct array arrays[COLUMN_ARRAY_COUNT]; /* absent ones included */
        struct {
            struct array data;
            struct array offsets; /* whose values nobody has checked yet */
            struct array ends;
            struct array validity;
        };
    };
};

struct job {
    enum job_kind kind;
    enum key_type key_type;
    enum algorithm algorithm;
    uint64_t count;

    /* The bits that order the keys: bit_low < bit_high, and the whole key unless it is unsigned. */
    uint32_t bit_low;
    uint32_t bit_high;

    /* With a size but no values, the payload is each key's position: an argsort. */
    uint32_t value_size_bytes;

    bool descending;

    /* For an argsort with segments: positions within a segment count from its start. */
    bool indices_in_segment;

    union {
        struct array arrays[JOB_ARRAY_COUNT]; /* by role, absent ones included */
        struct {
            struct array keys;
            struct array keys_out; /* absent if only the payload is wanted */
            struct array values;
            struct array values_out;

            /*
             * One or more u64 offsets, whose values nobody has checked yet. Keys outside the
             * segments go to the outputs unmoved, except in a top-k. Never with count_source.
             */
            struct array segments;

            /* A u32 that says how many of the keys are sorted, if that is fewer than count. */
            struct array count_source;

            /* All of a device buffer that the back end's `prepare` sized for the counts below. */
            struct array scratch;
        };
    };

    /*
     * Only the first top_count of the result are written, and the outputs are no longer.
     *
     * With segments, the first top_count of each are written, with no gaps. The outputs then have
     * room for job_output_count(), of which only the outcome's output_count may be written. An
     * output may still be its own input.
     */
    bool is_top;
    uint64_t top_count;

    /* Instead of keys, for an argsort with no other output, no count_source and no scratch. */
    const struct column *columns;
    uint32_t column_count;

    uint64_t reserved_count;
    uint64_t reserved_top_count;
};

struct key_order job_key_order(const struct job *job);

/* The size of one element of an array of keys or values. Zero for any other array. */
uint32_t job_element_bytes(const struct job *job, enum array_role role);

/* How many elements an array of keys or values has. */
uint64_t job_array_length(const struct job *job, enum array_role role);

/* Whether the host can address every array: none is in GPU memory. */
bool job_is_in_host_memory(const struct job *job);

/*
 * Sets `device` to the GPU whose memory the job uses, and leaves it alone if there is none. Refuses
 * a job that uses the memory of two.
 */
bool job_find_device(const struct job *job, unsigned *device, struct error *error);

/* How many arrays the job and its columns have, absent ones included; and one of them. */
unsigned job_array_count(const struct job *job);
const struct array *job_array_at(const struct job *job, unsigned index);

/* Zero if it has no segments. */
uint64_t job_segment_count(const struct job *job);

/* The length of each output. A top-k with segments may write less. */
uint64_t job_output_count(const struct job *job);

/* The same job with the count that its count_source held. Its arrays shrink to match. */
struct job job_with_count(const struct job *job, uint64_t count);

/* Refuses the job whose segment offset at this index is the first to fall or pass the count. */
bool job_refuse_offset(const struct job *job, uint64_t index, uint64_t offset, struct error *error);

/* How a job ran. */
struct outcome {
    uint64_t sort_ns;
    uint64_t output_count; /* of a top-k with segments; otherwise zero */
    enum algorithm algorithm;
    bool plan_cached;
    bool is_wrong; /* it failed the check that --verify makes */

    /* For tests: which short cuts daemon/columns took, and how often. */
    bool was_counted;
    bool has_dropped_rows;
    uint32_t ranked_columns;
    uint32_t prefix_trees;
};

/* The array's first byte, or NULL if it is absent or lives on a GPU. */
void *array_host(const struct array *array);

/* Whether two arrays start at the same byte of the same buffer. */
bool array_same(const struct array *a, const struct array *b);

/* Whether two arrays have a byte of memory in common. An absent or empty one has none. */
bool array_overlaps(const struct array *a, const struct array *b);

/* Whether the jobs use the same memory, and either writes it or it is exported. */
bool job_conflicts(const struct job *a, const struct job *b);
