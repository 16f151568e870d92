/*
 * CUB's DeviceRadixSort, DeviceSegmentedSort and DeviceTopK as a sorter, at their best: double
 * buffers, 32-bit counts and offsets, and all memory allocated beforehand. Its argument is a
 * daemon's socket, so that the same process can hand an exported task to sortd.
 */
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <vector>

#include "daemon/util.h"
#include "tests/bench/top_k.cuh"

namespace
{

struct memory {
    bool on_host;
    char *data;
    size_t size_bytes;

    char *grow(size_t wanted_bytes)
    {
        if (size_bytes < wanted_bytes) {
            must(on_host ? cudaFreeHost(data) : cudaFree(data));
            must(on_host ? cudaMallocHost(&data, wanted_bytes) : cudaMalloc(&data, wanted_bytes));
            size_bytes = wanted_bytes;
        }
        return data;
    }
};

memory pinned = {true};
memory uploaded; /* a resident task's input, kept unsorted */
memory front, back, scratch, offsets;
char *exported;
char *sorted; /* in front, in back or in exported */
const char *socket_path;
cudaEvent_t started, ended;
char remark[32];

void copy(void *to, const void *from, const task *task)
{
    must(cudaMemcpyAsync(to, from, task->size_bytes, cudaMemcpyDefault));
}

/* Enqueues the sort of the front block. With no scratch, only tells how much it needs. */
template <typename Key> size_t sort_as(const task *task, void *scratch_data, size_t scratch_bytes)
{
    uint64_t offset_bytes = task->values_offset_bytes;
    auto count = static_cast<uint32_t>(task->count);
    cub::DoubleBuffer<Key> keys(reinterpret_cast<Key *>(front.data),
                                reinterpret_cast<Key *>(back.data));
    cub::DoubleBuffer<uint32_t> values(reinterpret_cast<uint32_t *>(front.data + offset_bytes),
                                       reinterpret_cast<uint32_t *>(back.data + offset_bytes));

    if (!offset_bytes)
        must(cub::DeviceRadixSort::SortKeys(scratch_data, scratch_bytes, keys, count, 0,
                                            task->bit_high));
    else
        must(cub::DeviceRadixSort::SortPairs(scratch_data, scratch_bytes, keys, values, count, 0,
                                             task->bit_high));
    sorted = reinterpret_cast<char *>(keys.Current());
    return scratch_bytes;
}

size_t sort_segments(const task *task, void *scratch_data, size_t scratch_bytes)
{
    const int *starts = reinterpret_cast<const int *>(offsets.data);
    cub::DoubleBuffer<uint32_t> keys(reinterpret_cast<uint32_t *>(front.data),
                                     reinterpret_cast<uint32_t *>(back.data));

    if (task->type != SORTD_U32 || task->count > INT32_MAX)
        errx(EXIT_FAILURE, "only segments of fewer than 2^31 u32 keys are compiled in");
    must(cub::DeviceSegmentedSort::StableSortKeys(
        scratch_data, scratch_bytes, keys, static_cast<int>(task->count),
        static_cast<int>(task->segment_count), starts, starts + 1));
    sorted = reinterpret_cast<char *>(keys.Current());
    return scratch_bytes;
}

size_t sort(const task *task, void *scratch_data, size_t scratch_bytes)
{
    if (task->top_count) {
        sorted = back.data;
        return top_k_select(task, front.data, sorted, scratch_data, scratch_bytes);
    }
    if (task->segment_count)
        return sort_segments(task, scratch_data, scratch_bytes);
    switch (task->type) {
    case SORTD_U32:
        return sort_as<uint32_t>(task, scratch_data, scratch_bytes);
    case SORTD_U64:
        return sort_as<uint64_t>(task, scratch_data, scratch_bytes);
    case SORTD_F32:
        return sort_as<float>(task, scratch_data, scratch_bytes);
    case SORTD_F64:
        return sort_as<double>(task, scratch_data, scratch_bytes);
    default:
        errx(EXIT_FAILURE, "signed keys are not compiled in");
    }
}

uint64_t run_resident(const task *task)
{
    float elapsed_ms;

    copy(front.data, uploaded.data, task);
    must(cudaEventRecord(started));
    sort(task, scratch.data, scratch.size_bytes);
    must(cudaEventRecord(ended));
    must(cudaEventSynchronize(ended));
    must(cudaEventElapsedTime(&elapsed_ms, started, ended));
    return static_cast<uint64_t>(elapsed_ms * 1e6);
}

__global__ void do_nothing()
{
}

/* Gives CUDA its turn of the GPU, if the task is to pay for that. */
void take_turn(const task *task)
{
    if (task->place != PLACE_TURNS)
        return;
    do_nothing<<<1, 1>>>();
    must(cudaStreamSynchronize(nullptr));
}

/* From an idle GPU that holds the keys to the host's knowing that they are sorted. */
uint64_t run_round_trip(const task *task)
{
    bool by_sortd = task_is_exported(task);
    sortd_algorithm algorithm = SORTD_ALGORITHM_AUTO;

    sorted = by_sortd ? exported : front.data;
    copy(sorted, uploaded.data, task);
    must(cudaStreamSynchronize(nullptr));
    take_turn(task);

    uint64_t start_ns = now_ns();

    if (by_sortd) {
        algorithm = exported_sort(task);
        take_turn(task);
    } else {
        sort(task, scratch.data, scratch.size_bytes);
        must(cudaStreamSynchronize(nullptr));
    }

    uint64_t elapsed_ns = now_ns() - start_ns;

    if (by_sortd)
        snprintf(remark, sizeof remark, "%s", sortd_algorithm_name(algorithm));
    return elapsed_ns;
}

uint64_t run_from_host(const task *task)
{
    uint64_t start_ns = now_ns();

    copy(front.data, task->block, task);
    if (task->place == PLACE_COPIES)
        sorted = front.data;
    else
        sort(task, scratch.data, scratch.size_bytes);
    sorter_fetch(task);
    return now_ns() - start_ns;
}

void upload_offsets(const task *task)
{
    std::vector<int> narrow(task->offsets, task->offsets + task->segment_count + 1);
    size_t size_bytes = narrow.size() * sizeof(int);

    must(cudaMemcpy(offsets.grow(size_bytes), narrow.data(), size_bytes, cudaMemcpyHostToDevice));
}

} // namespace

void sorter_open(char **arguments)
{
    cudaDeviceProp device;

    socket_path = arguments[0];
    must(cudaGetDeviceProperties(&device, 0));
    must(cudaEventCreate(&started));
    must(cudaEventCreate(&ended));
    printf("CUB %d.%d.%d on %s\n", CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION,
           device.name);
}

void *sorter_pinned_memory(uint64_t size_bytes)
{
    return pinned.grow(size_bytes);
}

void sorter_prepare(const task *task)
{
    if (task_is_exported(task) && (task->top_count || task->segment_count))
        errx(EXIT_FAILURE, "an exported task is a whole sort");
    if (task_is_exported(task))
        exported = exported_memory(socket_path, task->size_bytes);
    if (task->segment_count)
        upload_offsets(task);
    front.grow(task->size_bytes);
    back.grow(task->size_bytes);
    scratch.grow(sort(task, nullptr, 0));
    if (task_is_resident(task))
        copy(uploaded.grow(task->size_bytes), task->block, task);
    must(cudaDeviceSynchronize());
    snprintf(remark, sizeof remark, "bits 0:%u", task->bit_high);
}

uint64_t sorter_run(const task *task)
{
    if (task->place == PLACE_RESIDENT)
        return run_resident(task);
    return task_is_resident(task) ? run_round_trip(task) : run_from_host(task);
}

void sorter_fetch(const task *task)
{
    copy(task->block, sorted, task);
    must(cudaStreamSynchronize(nullptr));
    if (task->top_count)
        top_k_sort_result(task);
}

const char *sorter_remark()
{
    return remark;
}

struct slot_state {
    cudaStream_t stream;
    uint64_t *front, *back;
    void *scratch;
    size_t scratch_bytes;
};

/* Enqueues the sort and returns where it ends. With no scratch, only notes how much it needs. */
static const uint64_t *sort_front(const slot *slot)
{
    slot_state *state = slot->state;
    cub::DoubleBuffer<uint64_t> keys(state->front, state->back);

    must(cub::DeviceRadixSort::SortKeys(state->scratch, state->scratch_bytes, keys,
                                        static_cast<uint32_t>(slot->count), 0, 64, state->stream));
    return keys.Current();
}

void slot_init(slot *slot)
{
    size_t size_bytes = slot->count * sizeof(uint64_t);
    slot_state *state = slot->state = new slot_state();

    must(cudaStreamCreateWithFlags(&state->stream, cudaStreamNonBlocking));
    must(cudaMallocHost(&slot->input, size_bytes));
    must(cudaMallocHost(&slot->output, size_bytes));
    must(cudaMalloc(&state->front, size_bytes));
    must(cudaMalloc(&state->back, size_bytes));
    sort_front(slot);
    must(cudaMalloc(&state->scratch, state->scratch_bytes));
}

void slot_deinit(slot *slot)
{
    must(cudaFree(slot->state->scratch));
    must(cudaFree(slot->state->back));
    must(cudaFree(slot->state->front));
    must(cudaFreeHost(slot->output));
    must(cudaFreeHost(slot->input));
    must(cudaStreamDestroy(slot->state->stream));
    delete slot->state;
}

void slot_submit(slot *slot)
{
    size_t size_bytes = slot->count * sizeof(uint64_t);
    cudaStream_t stream = slot->state->stream;

    must(cudaMemcpyAsync(slot->state->front, slot->input, size_bytes, cudaMemcpyHostToDevice,
                         stream));

    const uint64_t *result = sort_front(slot);

    must(cudaMemcpyAsync(slot->output, result, size_bytes, cudaMemcpyDeviceToHost, stream));
}

void slot_wait(slot *slot)
{
    must(cudaStreamSynchronize(slot->state->stream));
}
