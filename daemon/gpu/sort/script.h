/*
 * The dispatches of one sort, in order, before they are recorded. Each must see all that the ones
 * before it wrote.
 */
#pragma once

#include "daemon/gpu/sort/kernels.h"
#include "daemon/gpu/stopwatch.h"
#include "shaders/abi.h"

/* Hybrid's, with the narrowest digits. */
#define MAX_STEPS (MAX_PASSES + MAX_COARSE_PASSES(8, MIN_DIGIT_BITS) + 16)

struct step {
    enum kernel kernel;
    uint32_t groups;    /* 0 if the grid lies in the State */
    size_t grid_offset; /* into the State */
    Push push;
};

struct script {
    const struct tuning *tuning;
    const struct family *family;
    uint32_t key_bits;  /* that the order depends on */
    struct place state; /* where push.state_address points */
    Push push;          /* for the next step */

    struct step *steps; /* room for MAX_STEPS */
    size_t step_count;
};

/* How many of the histogram, move and merge kernels' blocks these keys fill. */
uint32_t script_blocks_in(const struct script *script, uint32_t count);

void script_add(struct script *script, enum kernel kernel, uint32_t groups);

/* Enough workgroups to fill the device, for a kernel that loops over this many pieces of work. */
void script_add_looping(struct script *script, enum kernel kernel, uint64_t pieces);

/* With the grid that an earlier kernel wrote, at this offset into the State. */
void script_add_planned(struct script *script, enum kernel kernel, size_t grid_offset);

/*
 * Records and empties the scripts of unrelated sorts. They go abreast: the first step of each, one
 * barrier, the second of each. So small sorts fill the device together, and share their waits.
 */
void scripts_record(struct script *const *scripts, size_t count, struct stream *stream,
                    struct stopwatch *stopwatch);
