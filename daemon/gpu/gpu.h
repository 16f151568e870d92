/* The Vulkan back end, as the rest of the daemon sees it. No Vulkan type leaves this folder. */
#pragma once

#include <stddef.h>
#include <stdio.h>

#include "daemon/backend.h"

enum verify_choice {
    VERIFY_UNLESS_MEASURED, /* on any device that the tuning table has no measured row for */
    VERIFY_ALWAYS,
    VERIFY_NEVER,
};

struct gpu_options {
    /* At most one of these three says which devices to use. Without any, it is the best one. */
    const char *device; /* an index or a part of a name */
    bool all_devices;
    unsigned index_count;
    unsigned indices[MAX_DEVICES]; /* all different */

    bool allow_software;         /* whether a device such as lavapipe may be picked */
    uint64_t memory_limit_bytes; /* on each device; 0 for what it has */
    uint64_t host_memory_bytes;  /* without that, what the devices in host memory share */
    enum verify_choice verify;
    const char *const *tunes; /* KEY=VALUE overrides of the tuning table */
    size_t tune_count;
};

/*
 * Adds a back end for each device to an empty list, which the caller frees whatever the result.
 * Fails with ERROR_UNSUPPORTED if the machine has no device to offer, and with ERROR_INVALID if the
 * options are at fault. With all_devices, one that does not open is left out, unless all are.
 */
bool gpu_backends_new(const struct gpu_options *options, struct backends *backends,
                      struct error *error);

/* Checks that an override has a known key and a value in its range, with no device at hand. */
bool gpu_check_tune(const char *tune, struct error *error);

/* Prints the keys that --tune takes, one a line. */
void gpu_list_tunes(FILE *stream);

/* Prints each Vulkan device, with the reason if it cannot be used. */
bool gpu_list_devices(FILE *stream, struct error *error);
