/* CUB's DeviceTopK at its quickest: the least f32 keys and their positions, in no order. */
#pragma once

#include "tests/bench/exported.cuh"

/* Enqueues it, from one block to another. With no scratch, only tells how much it needs. */
size_t top_k_select(const task *task, const char *from, char *to, void *scratch,
                    size_t scratch_bytes);

/* Sorts a result that has been downloaded into the task's block, so that it can be checked. */
void top_k_sort_result(const task *task);
