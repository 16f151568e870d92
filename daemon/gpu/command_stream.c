#include "daemon/gpu/command_stream.h"

#include <sched.h>
#include <string.h>

#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/* A copy of this many bytes takes no longer than a kernel takes over one key. */
#define COPIED_BYTES_PER_KEY 16

#define SHADER_ACCESS (VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT)

static const struct {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
} scopes[] = {
    [SCOPE_KERNEL] = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, SHADER_ACCESS},
    [SCOPE_KERNEL_AND_GRID] = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT |
                                   VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT,
                               SHADER_ACCESS | VK_ACCESS_INDIRECT_COMMAND_READ_BIT},
    [SCOPE_COPY] = {VK_PIPELINE_STAGE_TRANSFER_BIT,
                    VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT},
    [SCOPE_HOST] = {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT},
    [SCOPE_ANY] = {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT},
};

bool stream_init(struct command_stream *stream, struct device *device, struct device_queue *queue,
                 const struct tuning *tuning, struct error *error)
{
    const VkSemaphoreTypeCreateInfo type = {VK_TYPE(SEMAPHORE_TYPE_CREATE_INFO),
                                            .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo timeline = {VK_TYPE(SEMAPHORE_CREATE_INFO), .pNext = &type};
    const VkCommandPoolCreateInfo pool = {
        VK_TYPE(COMMAND_POOL_CREATE_INFO),
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
        .queueFamilyIndex = queue->family,
    };

    *stream = (struct command_stream){.device = device->handle, .queue = queue, .tuning = tuning};
    if (tuning->end_markers) {
        stream->end_markers =
            allocation_new_staging(device, STREAM_DEPTH * sizeof(uint32_t), error);
        if (!stream->end_markers)
            return false;
        memset(stream->end_markers->host, 0, stream->end_markers->size_bytes);
    }
    if (!VK_TRY(error, vkCreateSemaphore, stream->device, &timeline, NULL, &stream->timeline) ||
        !VK_TRY(error, vkCreateCommandPool, stream->device, &pool, NULL, &stream->pool))
        return false;

    const VkCommandBufferAllocateInfo ring = {
        VK_TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
        .commandPool = stream->pool,
        .commandBufferCount = STREAM_DEPTH,
    };
    return VK_TRY(error, vkAllocateCommandBuffers, stream->device, &ring, stream->ring);
}

void stream_deinit(struct command_stream *stream)
{
    if (!stream->device)
        return;
    vkDestroyCommandPool(stream->device, stream->pool, NULL);
    vkDestroySemaphore(stream->device, stream->timeline, NULL);
    allocation_free(stream->end_markers);
}

bool stream_begin(struct command_stream *stream, struct error *error)
{
    const VkCommandBufferBeginInfo info = {VK_TYPE(COMMAND_BUFFER_BEGIN_INFO),
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    uint64_t next = stream->submitted + 1;

    /* A job that failed may have left its commands half recorded, hence the reset. */
    stream->commands = stream->ring[next % STREAM_DEPTH];
    stream->recorded_keys = 0;
    return stream_wait(stream, next - min_u64(next, STREAM_DEPTH), error) &&
           VK_TRY(error, vkResetCommandBuffer, stream->commands, 0) &&
           VK_TRY(error, vkBeginCommandBuffer, stream->commands, &info);
}

/*
 * When Linux resets a GPU it drops the waiting submissions but signals their semaphores, and RADV
 * then reports a wait as successful. So a submission's last command writes its number for the host.
 */
static void record_end_marker(struct command_stream *stream, uint64_t submission)
{
    stream_barrier(stream, SCOPE_ANY, SCOPE_COPY);
    vkCmdFillBuffer(stream->commands, stream->end_markers->buffer,
                    submission % STREAM_DEPTH * sizeof(uint32_t), sizeof(uint32_t), submission);
    stream_barrier(stream, SCOPE_COPY, SCOPE_HOST);
}

static bool check_end_markers(const struct command_stream *stream, uint64_t last,
                              struct error *error)
{
    const uint32_t *end_markers = stream->end_markers->host;

    for (uint64_t submission = stream->completed + 1; submission <= last; submission++) {
        if (end_markers[submission % STREAM_DEPTH] != (uint32_t)submission)
            return error_set(error, ERROR_DEVICE_LOST,
                             "the GPU was lost (its driver dropped work, and reported success)");
    }
    return true;
}

bool stream_submit(struct command_stream *stream, struct error *error)
{
    const uint64_t next = stream->submitted + 1;
    const VkTimelineSemaphoreSubmitInfo signal = {
        VK_TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO),
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &next,
    };
    const VkSubmitInfo info = {
        VK_TYPE(SUBMIT_INFO),      .pNext = &signal,
        .commandBufferCount = 1,   .pCommandBuffers = &stream->commands,
        .signalSemaphoreCount = 1, .pSignalSemaphores = &stream->timeline,
    };

    if (stream->end_markers)
        record_end_marker(stream, next);
    if (!VK_TRY(error, vkEndCommandBuffer, stream->commands))
        return false;

    pthread_mutex_lock(&stream->queue->lock);
    bool sent = VK_TRY(error, vkQueueSubmit, stream->queue->handle, 1, &info, VK_NULL_HANDLE);
    pthread_mutex_unlock(&stream->queue->lock);
    if (sent)
        stream->submitted = next;
    return sent;
}

/* On NVIDIA, sleeping costs up to 0.2 ms more than polling, and holds up others' submissions. */
bool stream_wait(struct command_stream *stream, uint64_t submission, struct error *error)
{
    VkSemaphoreWaitInfo info = {
        VK_TYPE(SEMAPHORE_WAIT_INFO),
        .semaphoreCount = 1,
        .pSemaphores = &stream->timeline,
        .pValues = &submission,
    };
    uint64_t spin_end_ns = now_ns() + UINT64_C(1000) * stream->tuning->spin_us;
    uint64_t reached = stream->completed;
    VkResult result;

    if (reached >= submission)
        return true;
    while (reached < submission && now_ns() < spin_end_ns) {
        if (!VK_TRY(error, vkGetSemaphoreCounterValue, stream->device, stream->timeline, &reached))
            return false;
        if (reached < submission)
            sched_yield();
    }

    /*
     * Also after a successful poll: only a wait is sure to make the GPU's writes visible.
     * VK_TIMEOUT is no error, and Vulkan does not rule it out for the longest timeout.
     */
    while ((result = vkWaitSemaphores(stream->device, &info, UINT64_MAX)) == VK_TIMEOUT)
        trace_path(stream->tuning, "wait timed out");
    if (!vk_succeeded(result, "vkWaitSemaphores", error) ||
        (stream->end_markers && !check_end_markers(stream, submission, error)))
        return false;
    stream->completed = submission;
    return true;
}

bool stream_drain(struct command_stream *stream, struct error *error)
{
    return stream_wait(stream, stream->submitted, error);
}

bool stream_split_if_full(struct command_stream *stream, uint64_t keys, struct error *error)
{
    uint64_t limit = stream->tuning->submission_keys;

    if (limit && stream->recorded_keys > 0 && stream->recorded_keys + keys > limit) {
        trace_path(stream->tuning, "split submission");
        stream_barrier(stream, SCOPE_ANY, SCOPE_ANY);
        if (!stream_submit(stream, error) || !stream_begin(stream, error))
            return false;
    }
    stream->recorded_keys += keys;
    return true;
}

void stream_barrier(struct command_stream *stream, enum barrier_scope before,
                    enum barrier_scope after)
{
    const VkMemoryBarrier barrier = {
        VK_TYPE(MEMORY_BARRIER),
        .srcAccessMask = scopes[before].access,
        .dstAccessMask = scopes[after].access,
    };

    vkCmdPipelineBarrier(stream->commands, scopes[before].stages, scopes[after].stages, 0, 1,
                         &barrier, 0, NULL, 0, NULL);
}

static void pass_ownership(struct command_stream *stream, const struct buffer_range *ranges,
                           size_t count, uint32_t from_family, uint32_t to_family)
{
    VkBufferMemoryBarrier barriers[MAX_BUFFER_RANGES];
    uint32_t barrier_count = 0;

    for (const struct buffer_range *range = ranges; range < ranges + count; range++) {
        const struct allocation *allocation = range->start.allocation;

        if (!allocation || !allocation->is_exported || range->size_bytes == 0)
            continue;
        barriers[barrier_count++] = (VkBufferMemoryBarrier){
            VK_TYPE(BUFFER_MEMORY_BARRIER),
            .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
            .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
            .srcQueueFamilyIndex = from_family,
            .dstQueueFamilyIndex = to_family,
            .buffer = allocation->buffer,
            .offset = range->start.offset_bytes,
            .size = range->size_bytes,
        };
    }
    if (barrier_count > 0)
        vkCmdPipelineBarrier(stream->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                             VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, barrier_count, barriers,
                             0, NULL);
}

void stream_acquire(struct command_stream *stream, const struct buffer_range *ranges, size_t count)
{
    pass_ownership(stream, ranges, count, VK_QUEUE_FAMILY_EXTERNAL, stream->queue->family);
}

void stream_release(struct command_stream *stream, const struct buffer_range *ranges, size_t count)
{
    pass_ownership(stream, ranges, count, stream->queue->family, VK_QUEUE_FAMILY_EXTERNAL);
}

uint64_t stream_max_copy_bytes(const struct tuning *tuning)
{
    uint64_t keys = tuning->submission_keys;

    return keys ? keys * COPIED_BYTES_PER_KEY : INT64_MAX;
}

/* Copies from `from`, or writes zeros if that lies in no allocation. */
static bool write_in_slices(struct command_stream *stream, struct location to, struct location from,
                            uint64_t size_bytes, struct error *error)
{
    uint64_t slice_bytes = stream_max_copy_bytes(stream->tuning);

    for (uint64_t at = 0; at < size_bytes; at += slice_bytes) {
        const VkBufferCopy slice = {from.offset_bytes + at, to.offset_bytes + at,
                                    min_u64(slice_bytes, size_bytes - at)};

        if (!stream_split_if_full(stream, slice.size / COPIED_BYTES_PER_KEY, error))
            return false;
        if (from.allocation)
            vkCmdCopyBuffer(stream->commands, from.allocation->buffer, to.allocation->buffer, 1,
                            &slice);
        else
            vkCmdFillBuffer(stream->commands, to.allocation->buffer, slice.dstOffset, slice.size,
                            0);
    }
    return true;
}

bool stream_copy(struct command_stream *stream, struct location to, struct location from,
                 uint64_t size_bytes, struct error *error)
{
    const struct buffer_range ranges[] = {{from, size_bytes}, {to, size_bytes}};

    stream_acquire(stream, ranges, ARRAY_LENGTH(ranges));
    if (!write_in_slices(stream, to, from, size_bytes, error))
        return false;
    stream_release(stream, ranges, ARRAY_LENGTH(ranges));
    return true;
}

bool stream_zero(struct command_stream *stream, struct location location, uint64_t size_bytes,
                 struct error *error)
{
    return write_in_slices(stream, location, (struct location){0}, size_bytes, error);
}
