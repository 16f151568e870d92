/* Splits a loop among the cores that this process may use. */
#pragma once

#include <stdint.h>

typedef void parallel_fn(void *context, uint64_t begin, uint64_t end);

unsigned parallel_cores(void);

/* Calls work on ranges that together cover 0 to count - 1 once, and returns when all are done. */
void parallel_for(uint64_t count, parallel_fn *work, void *context);

void parallel_copy(void *to, const void *from, uint64_t size_bytes);
