#include "tests/bench/top_k.cuh"

#include <algorithm>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>
#include <utility>
#include <vector>

size_t top_k_select(const task *task, const char *from, char *to, void *scratch,
                    size_t scratch_bytes)
{
    auto freedoms = cuda::execution::require(cuda::execution::determinism::not_guaranteed,
                                             cuda::execution::output_ordering::unsorted);

    if (task->type != SORTD_F32 || !task->values_offset_bytes)
        errx(EXIT_FAILURE, "only the top of f32 keys, with positions, is compiled in");
    must(cub::DeviceTopK::MinPairs(
        scratch, scratch_bytes, reinterpret_cast<const float *>(from),
        reinterpret_cast<float *>(to), cuda::counting_iterator<uint32_t>(0),
        reinterpret_cast<uint32_t *>(to + task->values_offset_bytes),
        static_cast<uint32_t>(task->count), static_cast<uint32_t>(task->top_count), freedoms));
    return scratch_bytes;
}

void top_k_sort_result(const task *task)
{
    auto *keys = static_cast<float *>(task->block);
    auto *positions =
        reinterpret_cast<uint32_t *>(static_cast<char *>(task->block) + task->values_offset_bytes);
    std::vector<std::pair<float, uint32_t>> top;

    for (uint64_t i = 0; i < task->top_count; i++)
        top.emplace_back(keys[i], positions[i]);
    std::sort(top.begin(), top.end());
    for (uint64_t i = 0; i < task->top_count; i++)
        std::tie(keys[i], positions[i]) = top[i];
}
