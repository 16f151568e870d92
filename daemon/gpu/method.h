/* A way to sort on the GPU: which kernels it runs, in which order. */
#pragma once

#include "daemon/gpu/recorder.h"

struct method {
    enum algorithm algorithm;
    uint32_t kernels;      /* a KERNEL_BIT for each one that it runs */
    bool in_shared_memory; /* it needs no spare arrays and no State */

    /* Sorts push.count keys, at least one, along push.route. */
    void (*record)(struct recorder *recorder);
};

extern const struct method onesweep_method;
extern const struct method hybrid_method;
extern const struct method hybrid_small_method; /* for at most shape_capacity() keys */

#define PLAIN_SWEEP_KERNELS                                                         \
    (KERNEL_BIT(KERNEL_COUNT) | KERNEL_BIT(KERNEL_PLAN) | KERNEL_BIT(KERNEL_PASS) | \
     KERNEL_BIT(KERNEL_MOVE))

#define COARSE_SWEEP_KERNELS                                            \
    (KERNEL_BIT(KERNEL_COARSE_COUNT) | KERNEL_BIT(KERNEL_COARSE_PLAN) | \
     KERNEL_BIT(KERNEL_COARSE_PASS))

/* Runs PLAIN_SWEEP or COARSE_SWEEP, which an earlier kernel has asked for. */
void record_sweep(struct recorder *recorder, unsigned sweep);
