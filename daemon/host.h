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

/* The cores that the calling thread may run on. */
unsigned host_core_count(void);
