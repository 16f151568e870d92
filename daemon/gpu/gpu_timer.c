#include "daemon/gpu/gpu_timer.h"

#include <assert.h>
#include <sched.h>

#include "daemon/log.h"
#include "daemon/util.h"

/* A profile leaves this many marks free, for those that every job needs. */
#define KEPT_MARKS 32

#define MAX_WAIT_NS (2 * SECOND_NS)

bool gpu_timer_init(struct gpu_timer *timer, const struct device *device, struct error *error)
{
    const VkQueryPoolCreateInfo info = {VK_TYPE(QUERY_POOL_CREATE_INFO),
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = MAX_MARKS};

    *timer = (struct gpu_timer){.device = device};
    return VK_TRY(error, vkCreateQueryPool, device->handle, &info, NULL, &timer->queries);
}

void gpu_timer_deinit(struct gpu_timer *timer)
{
    if (timer->device)
        vkDestroyQueryPool(timer->device->handle, timer->queries, NULL);
}

void gpu_timer_reset(struct gpu_timer *timer)
{
    vkResetQueryPool(timer->device->handle, timer->queries, 0,
                     timer->count ? timer->count : MAX_MARKS);
    timer->count = 0;
}

void gpu_timer_mark(struct gpu_timer *timer, struct command_stream *stream, const char *name)
{
    assert(timer->count < MAX_MARKS);
    timer->names[timer->count] = name;
    command_timestamp(&stream->commands, timer->queries, timer->count++);
}

void gpu_timer_split(struct gpu_timer *timer, struct command_stream *stream, const char *name)
{
    if (timer->count < MAX_MARKS - KEPT_MARKS)
        gpu_timer_mark(timer, stream, name);
}

/* Asked to wait, RADV would spin for ever on timestamps that a lost device never wrote. */
static bool read_ticks(struct gpu_timer *timer, uint64_t ticks[MAX_MARKS], struct error *error)
{
    for (uint64_t end_ns = now_ns() + MAX_WAIT_NS;; sched_yield()) {
        bool is_last_try = now_ns() > end_ns;
        VkResult result = vkGetQueryPoolResults(timer->device->handle, timer->queries, 0,
                                                timer->count, MAX_MARKS * sizeof *ticks, ticks,
                                                sizeof *ticks, VK_QUERY_RESULT_64_BIT);

        if (result != VK_NOT_READY)
            return vk_succeeded(result, "vkGetQueryPoolResults", error);
        if (is_last_try)
            return error_set(error, ERROR_DEVICE_LOST, "the GPU was lost (it wrote no timestamps)");
    }
}

bool gpu_timer_read(struct gpu_timer *timer, bool log, uint64_t *total_ns, struct error *error)
{
    const struct physical_device *physical = timer->device->physical;
    uint64_t valid = UINT64_MAX >> (64 - physical->timestamp_bits);
    uint64_t ticks[MAX_MARKS];
    double sum_ns = 0;

    if (!read_ticks(timer, ticks, error))
        return false;

    for (uint32_t i = 1; i < timer->count; i++) {
        double interval_ns = (double)((ticks[i] - ticks[i - 1]) & valid) *
                             physical->properties.limits.timestampPeriod;

        if (!timer->names[i])
            continue;
        sum_ns += interval_ns;
        if (log)
            log_info("kernel %s: %.1f us", timer->names[i], interval_ns / 1000);
    }
    *total_ns = (uint64_t)sum_ns;
    return true;
}
