/* Records one job's kernels into a stream, with a barrier after each. */
#pragma once

#include "daemon/gpu/kernels.h"
#include "daemon/gpu/stopwatch.h"
#include "shaders/abi.h"

struct recorder {
    struct stream *stream;
    struct stopwatch *stopwatch;
    const struct tuning *tuning;
    const struct family *family;

    Push push;          /* for the next dispatch */
    struct place state; /* where push.state_address points */
    uint32_t key_bits;  /* that the order depends on */
};

/* How many of the count, move and merge kernels' blocks these keys fill. */
uint32_t recorder_blocks_in(const struct recorder *recorder, uint32_t count);

void recorder_dispatch(struct recorder *recorder, enum kernel kernel, uint32_t groups);

/* Enough workgroups to fill the device, for a kernel that loops over this many pieces of work. */
void recorder_dispatch_looping(struct recorder *recorder, enum kernel kernel, uint64_t pieces);

/* With the grid that an earlier kernel wrote, at this offset into the State. */
void recorder_dispatch_planned(struct recorder *recorder, enum kernel kernel, size_t grid_offset);
