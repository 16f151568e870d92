/* A way to sort on the GPU: which kernels it runs, in which order. */
#pragma once

#include "daemon/gpu/sort/script.h"

struct method {
    enum algorithm algorithm;
    uint32_t kernels; /* a KERNEL_BIT for each one that it runs */
    bool uses_spares;
    bool uses_state;
    bool reads_once; /* each input byte, so the input may be a shared buffer itself */

    /* Sorts push.count keys, at least one, along push.route. */
    void (*write)(struct script *script);
};

extern const struct method onesweep_method;
extern const struct method hybrid_method;

/* Hybrid without its global passes: for at most shape_capacity() keys, and for a few times that. */
extern const struct method one_chunk_method;
extern const struct method few_chunks_method;

#define PLAIN_SWEEP_KERNELS                                                             \
    (KERNEL_BIT(KERNEL_HISTOGRAM) | KERNEL_BIT(KERNEL_PLAN) | KERNEL_BIT(KERNEL_PASS) | \
     KERNEL_BIT(KERNEL_MOVE))

#define COARSE_SWEEP_KERNELS                                                \
    (KERNEL_BIT(KERNEL_COARSE_HISTOGRAM) | KERNEL_BIT(KERNEL_COARSE_PLAN) | \
     KERNEL_BIT(KERNEL_COARSE_PASS))

/* Runs PLAIN_SWEEP or COARSE_SWEEP, which an earlier kernel has asked for. */
void add_sweep(struct script *script, unsigned sweep);
