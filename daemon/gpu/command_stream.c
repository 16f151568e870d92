#include "daemon/gpu/command_stream.h"

#include <sched.h>

#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/* A copy of this many bytes takes no longer than a kernel takes over one key. */
#define COPIED_BYTES_PER_KEY 16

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
    }
    if (!VK_TRY(error, vkCreateSemaphore, stream->device, &timeline, NULL, &stream->timeline) ||
        !VK_TRY(error, vkCreateCommandPool, stream->device, &pool, NULL, &stream->pool))
        return false;

    const VkCommandBufferAllocateInfo info = {
        VK_TYPE(COMMAND_BUFFER_ALLOCATE_INFO),
        .commandPool = stream->pool,
        .commandBufferCount = KEPT_RECORDINGS,
    };
    VkCommandBuffer buffers[KEPT_RECORDINGS];

    if (!VK_TRY(error, vkAllocateCommandBuffers, stream->device, &info, buffers))
        return false;
    for (size_t i = 0; i < KEPT_RECORDINGS; i++)
        stream->recordings[i].buffer = buffers[i];
    return true;
}

void stream_deinit(struct command_stream *stream)
{
    if (!stream->device)
        return;
    vkDestroyCommandPool(stream->device, stream->pool, NULL);
    vkDestroySemaphore(stream->device, stream->timeline, NULL);
    allocation_free(stream->end_markers);
    command_list_deinit(&stream->commands);
    for (size_t i = 0; i < KEPT_RECORDINGS; i++)
        command_list_deinit(&stream->recordings[i].commands);
}

bool stream_begin(struct command_stream *stream, struct error *error)
{
    uint64_t next = stream->submitted + 1;

    command_list_clear(&stream->commands);
    stream->recorded_keys = 0;
    return stream_wait(stream, next - min_u64(next, STREAM_DEPTH), error);
}

/*
 * When Linux resets a GPU it drops the waiting submissions but signals their semaphores, and RADV
 * then reports a wait as successful. So the host clears a marker, which the submission's last
 * command sets. The value is always the same, so that the commands can be reused.
 */
static void record_end_marker(struct command_stream *stream, uint64_t submission)
{
    uint32_t *end_markers = stream->end_markers->host;
    size_t index = submission % STREAM_DEPTH;

    end_markers[index] = 0;
    stream_barrier(stream, SCOPE_ANY, SCOPE_COPY);
    command_fill(&stream->commands,
                 (struct location){stream->end_markers, index * sizeof *end_markers},
                 sizeof *end_markers, 1);
    stream_barrier(stream, SCOPE_COPY, SCOPE_HOST);
}

static bool check_end_markers(const struct command_stream *stream, uint64_t last,
                              struct error *error)
{
    const uint32_t *end_markers = stream->end_markers->host;

    for (uint64_t submission = stream->completed + 1; submission <= last; submission++) {
        if (!end_markers[submission % STREAM_DEPTH])
            return error_set(error, ERROR_DEVICE_LOST,
                             "the GPU was lost (its driver dropped work, and reported success)");
    }
    return true;
}

/* Finds an idle buffer that holds the commands, or records them over the least recently used. */
static struct recording *find_recording(struct command_stream *stream, struct error *error)
{
    struct recording *oldest = stream->recordings;
    uint64_t epoch = vk_epoch();

    for (struct recording *kept = oldest; kept < stream->recordings + KEPT_RECORDINGS; kept++) {
        if (kept->epoch == epoch && kept->submission <= stream->completed &&
            command_lists_equal(&kept->commands, &stream->commands)) {
            trace_path(stream->tuning, "reused commands");
            return kept;
        }
        if (kept->submission < oldest->submission)
            oldest = kept;
    }

    struct command_list replaced = oldest->commands;

    oldest->epoch = 0;
    oldest->commands = stream->commands;
    stream->commands = replaced;
    command_list_clear(&stream->commands);
    if (!command_list_record(&oldest->commands, oldest->buffer, error))
        return NULL;
    oldest->epoch = epoch;
    return oldest;
}

bool stream_submit(struct command_stream *stream, struct error *error)
{
    const uint64_t next = stream->submitted + 1;

    if (stream->end_markers)
        record_end_marker(stream, next);

    struct recording *recording = find_recording(stream, error);
    if (!recording)
        return false;

    const VkTimelineSemaphoreSubmitInfo signal = {
        VK_TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO),
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &next,
    };
    const VkSubmitInfo info = {
        VK_TYPE(SUBMIT_INFO),      .pNext = &signal,
        .commandBufferCount = 1,   .pCommandBuffers = &recording->buffer,
        .signalSemaphoreCount = 1, .pSignalSemaphores = &stream->timeline,
    };

    pthread_mutex_lock(&stream->queue->lock);
    bool sent = VK_TRY(error, vkQueueSubmit, stream->queue->handle, 1, &info, VK_NULL_HANDLE);
    pthread_mutex_unlock(&stream->queue->lock);
    if (sent)
        stream->submitted = recording->submission = next;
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
    command_barrier(&stream->commands, before, after);
}

void stream_acquire(struct command_stream *stream, const struct buffer_range *ranges, size_t count)
{
    command_pass_ownership(&stream->commands, ranges, count, VK_QUEUE_FAMILY_EXTERNAL,
                           stream->queue->family);
}

void stream_release(struct command_stream *stream, const struct buffer_range *ranges, size_t count)
{
    command_pass_ownership(&stream->commands, ranges, count, stream->queue->family,
                           VK_QUEUE_FAMILY_EXTERNAL);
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
        uint64_t part_bytes = min_u64(slice_bytes, size_bytes - at);

        if (!stream_split_if_full(stream, part_bytes / COPIED_BYTES_PER_KEY, error))
            return false;
        if (from.allocation)
            command_copy(&stream->commands, location_after(to, at), location_after(from, at),
                         part_bytes);
        else
            command_fill(&stream->commands, location_after(to, at), part_bytes, 0);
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
