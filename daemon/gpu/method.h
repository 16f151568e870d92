/*
 * A way to sort on the GPU: which kernels it runs, in which order.
 *
 * Its steps are called in the order below. They are apart so that a large job can be counted while
 * its last keys are still arriving, and start to leave while its last keys are still being sorted.
 */
#pragma once

#include "daemon/gpu/recorder.h"

struct method {
    enum algorithm algorithm;
    uint32_t kernels;      /* a KERNEL_BIT for each one that it runs */
    bool in_shared_memory; /* it needs no spare arrays and no State */

    /* May read only push.sample_keys. Optional, as are count and finish. */
    void (*open)(struct recorder *recorder);

    /* Reads the keys from begin to end, and those before. The calls cover all keys, in order. */
    void (*count)(struct recorder *recorder, uint32_t begin, uint32_t end);

    /* Leaves at least the first early_count keys and values final. */
    void (*sort)(struct recorder *recorder);

    void (*finish)(struct recorder *recorder);
};

extern const struct method onesweep_method;
extern const struct method hybrid_method;
extern const struct method hybrid_small_method; /* for at most shape_capacity() keys */

/* Onesweep's parts, with which hybrid runs both of its sweeps. */

#define SWEEP_KERNELS                                                               \
    (KERNEL_BIT(KERNEL_COUNT) | KERNEL_BIT(KERNEL_PLAN) | KERNEL_BIT(KERNEL_PASS) | \
     KERNEL_BIT(KERNEL_MOVE))

/* `sweep` is PLAIN_SWEEP or COARSE_SWEEP. */
void sweep_count(struct recorder *recorder, unsigned sweep, uint32_t begin, uint32_t end);
void sweep_run(struct recorder *recorder, unsigned sweep);
