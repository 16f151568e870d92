/* What this process may really use of the machine. Each call asks the kernel anew. */
#pragma once

#include <stdint.h>

struct host {
    uint64_t machine_bytes;
    uint64_t memory_bytes; /* the machine's, or less where a control group says so */
    uint64_t descriptors;
    uint64_t mappings;
};

struct host host_limits(void);

/*
 * The tightest memory limit on the groups that a file like /proc/self/cgroup names, or on their
 * ancestors, in a tree like /sys/fs/cgroup of either version. UINT64_MAX if there is none.
 */
uint64_t host_cgroup_bytes(const char *membership_path, const char *tree_path);
