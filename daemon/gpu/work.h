/* A sort with its memory at hand: where its arrays lie, and the recording of its kernels. */
#pragma once

#include "daemon/gpu/lane.h"
#include "daemon/gpu/plan.h"

enum scratch {
    SCRATCH_KEYS,
    SCRATCH_VALUES,
    SCRATCH_SPARE_KEYS,
    SCRATCH_SPARE_VALUES,
    SCRATCH_CONTROL,
    SCRATCHES,
};

/* The keys, or the values, on their way through the GPU. Places of absent values are in no block.
 */
struct column {
    uint32_t width_bytes;
    const struct array *upload;   /* into `from`; NULL if the input is there already, or absent */
    const struct array *download; /* NULL if `to` is the output itself, or none is wanted */
    struct place from;
    struct place to;
    struct place spare;
};

#define COLUMNS 2

struct work {
    struct lane *lane;
    const struct method *method;
    uint32_t count;
    bool ends_in_scratch; /* no output is a device buffer */
    struct column columns[COLUMNS];
    struct recorder recorder;
};

/* The blocks that work_of() needs; 0 for those that it does not. */
void work_size_scratch(const struct job *job, const struct plan *plan,
                       uint64_t sizes_bytes[SCRATCHES]);

struct work work_of(struct lane *lane, const struct job *job, const struct plan *plan,
                    struct block *const scratch[SCRATCHES]);

/* Sorts the keys from begin to end on their own, from `from` into `to`. */
void work_record_sort(struct work *work, uint32_t begin, uint32_t end);

/* Merges the two runs that meet at `split` in `to`, and writes `spare` from begin to end. */
void work_record_merge(struct work *work, uint32_t split, uint32_t begin, uint32_t end);
