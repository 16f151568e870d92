#include "daemon/cpu/segment_offsets.h"

#include <stdatomic.h>

#include "daemon/util.h"

#define OFFSETS_PER_TASK (128 * KIB)
#define INDICES_PER_TASK (128 * KIB)

struct offset_check {
    const uint64_t *offsets;
    size_t last; /* index */
    atomic_bool falls;
};

static void check_task(void *context, unsigned worker, size_t index)
{
    struct offset_check *check = context;
    const uint64_t *offsets = check->offsets;
    size_t end = min_u64((index + 1) * OFFSETS_PER_TASK, check->last);
    bool falls = false;

    (void)worker;
    for (size_t i = index * OFFSETS_PER_TASK; i < end; i++)
        falls |= offsets[i + 1] < offsets[i];
    if (falls)
        check->falls = true;
}

bool segments_check(const struct job *job, const uint64_t *offsets, struct thread_pool *pool,
                    struct error *error)
{
    struct offset_check check = {offsets, job->segments.size_bytes / sizeof *offsets - 1, false};
    size_t bad = 0;

    thread_pool_run(pool, thread_pool_size(pool), divide_up(check.last, OFFSETS_PER_TASK),
                    check_task, &check);
    if (!check.falls && offsets[check.last] <= job->count)
        return true;

    for (uint64_t before = 0; offsets[bad] >= before && offsets[bad] <= job->count; bad++)
        before = offsets[bad];
    return job_refuse_offset(job, bad, offsets[bad], error);
}

struct output_placement {
    const uint64_t *offsets;
    uint64_t *output_offsets;
    size_t count; /* of segments */
    uint64_t top_count;
};

static size_t placement_end(const struct output_placement *placement, size_t task)
{
    return min_u64((task + 1) * OFFSETS_PER_TASK, placement->count);
}

/* Leaves the task's total in the last of its output offsets. */
static void sum_task(void *context, unsigned worker, size_t task)
{
    const struct output_placement placement = *(const struct output_placement *)context;
    size_t end = placement_end(&placement, task);
    uint64_t total = 0;

    (void)worker;
    for (size_t i = task * OFFSETS_PER_TASK; i < end; i++)
        total += min_u64(placement.offsets[i + 1] - placement.offsets[i], placement.top_count);
    placement.output_offsets[end] = total;
}

static void place_task(void *context, unsigned worker, size_t task)
{
    const struct output_placement placement = *(const struct output_placement *)context;
    size_t end = placement_end(&placement, task);
    uint64_t position = placement.output_offsets[task * OFFSETS_PER_TASK];

    (void)worker;
    for (size_t i = task * OFFSETS_PER_TASK + 1; i < end; i++) {
        position += min_u64(placement.offsets[i] - placement.offsets[i - 1], placement.top_count);
        placement.output_offsets[i] = position;
    }
}

uint64_t segments_place_outputs(const struct job *job, const uint64_t *offsets,
                                struct thread_pool *pool, uint64_t *output_offsets)
{
    struct output_placement placement = {offsets, output_offsets, job_segment_count(job),
                                         job->top_count};
    size_t task_count = divide_up(placement.count, OFFSETS_PER_TASK);

    output_offsets[0] = 0;
    thread_pool_run(pool, thread_pool_size(pool), task_count, sum_task, &placement);
    for (size_t task = 0; task < task_count; task++)
        output_offsets[placement_end(&placement, task)] += output_offsets[task * OFFSETS_PER_TASK];
    thread_pool_run(pool, thread_pool_size(pool), task_count, place_task, &placement);
    return output_offsets[placement.count];
}

uint64_t segments_below(const uint64_t *offsets, uint64_t count, uint64_t position)
{
    uint64_t low = 0, high = count;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;

        if (offsets[middle] < position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct index_rebase {
    const uint64_t *offsets;
    size_t count; /* of segments */
    void *indices;
    uint32_t index_bytes;
};

static void rebase_task(void *context, unsigned worker, size_t task)
{
    const struct index_rebase all = *(const struct index_rebase *)context;
    uint64_t at = all.offsets[0] + task * INDICES_PER_TASK;
    uint64_t end = min_u64(at + INDICES_PER_TASK, all.offsets[all.count]);

    (void)worker;
    for (size_t i = segments_below(all.offsets, all.count, at + 1) - 1; at < end; i++) {
        uint64_t origin = all.offsets[i];

        for (uint64_t stop = min_u64(all.offsets[i + 1], end); at < stop; at++) {
            if (all.index_bytes == sizeof(uint32_t))
                ((uint32_t *)all.indices)[at] -= (uint32_t)origin;
            else
                ((uint64_t *)all.indices)[at] -= origin;
        }
    }
}

void segments_rebase_indices(const struct job *job, const uint64_t *offsets,
                             struct thread_pool *pool, void *indices, uint32_t index_bytes)
{
    struct index_rebase rebase = {offsets, job_segment_count(job), indices, index_bytes};

    thread_pool_run(pool, thread_pool_size(pool),
                    divide_up(offsets[rebase.count] - offsets[0], INDICES_PER_TASK), rebase_task,
                    &rebase);
}
