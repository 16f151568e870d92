/* A back end with room for few keys, wrapped to sort in pieces. The CPU does its sorting. */
#pragma once

#include "daemon/backend.h"

struct small_gpu {
    struct backend backend;
    struct backend *pieces; /* the wrappers around it, which is what tests call */
    struct backend *cpu;
    struct backend *host; /* which lends memory to the pieces */

    uint64_t max_count;      /* of keys, or of segments, that it accepts */
    uint64_t max_real_count; /* beyond which an accepted sort turns out to lack the memory */

    /* Sorts fail like this, from the first_failure-th on. */
    enum error_code failure;
    uint64_t first_failure;

    /* Called, unless NULL, before each sort. */
    void (*on_sort)(void *context);
    void *context;

    uint64_t sort_count;
    uint64_t sorted_keys;
    uint64_t largest_count;
    uint64_t attach_count;
    int attached_count; /* now */
};

struct small_gpu *small_gpu_new(uint64_t max_count, uint64_t host_bytes);

/* Fails the test if a buffer is still attached, or host memory still borrowed. */
void small_gpu_free(struct small_gpu *gpu);
