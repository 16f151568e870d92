/* What the CUDA files of time-cub share. */
#pragma once

#include <cuda_runtime.h>
#include <err.h>
#include <stdlib.h>

#include "tests/bench/sorter.h"

static inline void must(cudaError_t result)
{
    if (result != cudaSuccess)
        errx(EXIT_FAILURE, "%s", cudaGetErrorString(result));
}

/* A buffer of the daemon at the socket, as CUDA sees it. It is valid until the next call. */
char *exported_memory(const char *socket_path, uint64_t size_bytes);

/* Has sortd sort the block in that buffer, once CUDA has finished with it. */
sortd_algorithm exported_sort(const task *task);
