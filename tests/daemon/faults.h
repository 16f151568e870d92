/*
 * faulty-sortd is the real daemon, linked so that its calls for memory, mappings, threads, sending
 * and Vulkan pass through faults.c. A test steers it through the file that $SORTD_FAULTS names,
 * which both map. If it exits with a mapping or a Vulkan object left, its status is FAULTS_LEAKED.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    FAULTS_LEAKED = 99
};

enum fault_kind {
    FAULT_SYSTEM = 1,
    FAULT_VULKAN = 2,
    FAULT_DEVICE_LOSS = 4, /* at a call that can report it, and for good */
};

struct faults {
    _Atomic unsigned kinds;
    _Atomic int64_t countdown;   /* the call of these kinds that takes it to zero fails */
    _Atomic uintptr_t last_site; /* where that call was made */
};
