/* A sort with its memory at hand: where its arrays lie, and the script of its kernels. */
#pragma once

#include "daemon/gpu/lane.h"
#include "daemon/gpu/sort/plan.h"

enum scratch {
    SCRATCH_KEYS,
    SCRATCH_VALUES,
    SCRATCH_SPARE_KEYS,
    SCRATCH_SPARE_VALUES,
    SCRATCH_CONTROL,
    SCRATCHES,
};

/* The keys, or the values, on their way through the GPU. Absent values lie in no block. */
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
    struct script script;
};

/* The blocks that work_of() needs; 0 for those that it does not. */
void work_size_scratch(const struct job *job, const struct plan *plan,
                       uint64_t sizes_bytes[SCRATCHES]);

/* `seat` tells the works of one batch apart. */
struct work work_of(struct lane *lane, size_t seat, const struct job *job, const struct plan *plan,
                    struct block *const scratch[SCRATCHES]);

/* Adds a sort of the keys from begin to end, on their own, from `from` into `to`. */
void work_add_sort(struct work *work, uint32_t begin, uint32_t end);

/* Adds a merge of the two runs that meet at `split` in `to`, into `spare` from begin to end. */
void work_add_merge(struct work *work, uint32_t split, uint32_t begin, uint32_t end);
