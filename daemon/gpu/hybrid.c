/*
 * Hybrid: a few coarse passes put the keys in buckets, and each bucket is finished in shared
 * memory. A plain sweep takes whatever that cannot: oversize buckets, or all keys if they suit no
 * buckets.
 *
 * The host records every step, and the kernels decide which of them have work to do.
 */
#include "daemon/gpu/method.h"
#include "daemon/util.h"

static uint32_t window_count(const struct recorder *recorder)
{
    return divide_up(recorder->push.count, shape_window(recorder->family->shape));
}

/* A bucket is finished by the window that it ends in, at most one capacity further on. */
static uint32_t early_windows(const struct recorder *recorder)
{
    const struct shape *shape = recorder->family->shape;
    uint64_t reach = (uint64_t)recorder->early_count + shape_capacity(shape);

    if (recorder->early_count == 0)
        return 0;
    return min_u64(divide_up(reach, shape_window(shape)), window_count(recorder));
}

static void finish_windows(struct recorder *recorder, unsigned part, uint32_t begin, uint32_t end)
{
    if (begin == end)
        return;
    recorder->push.step = part;
    recorder->push.begin = begin;
    recorder->push.end = end;
    recorder_dispatch_planned(recorder, KERNEL_FINISH, offsetof(State, parts[part].grid));
    recorder_dispatch_looping(recorder, KERNEL_MEND, end - begin);
}

static void gather(struct recorder *recorder, uint32_t direction)
{
    recorder->push.step = direction;
    recorder_dispatch_looping(recorder, KERNEL_GATHER, window_count(recorder));
}

static void hybrid_open(struct recorder *recorder)
{
    recorder->push.forced_passes = recorder->tuning->hybrid_passes;
    recorder_dispatch(recorder, KERNEL_SAMPLE, 1);
}

static void hybrid_count(struct recorder *recorder, uint32_t begin, uint32_t end)
{
    sweep_count(recorder, COARSE_SWEEP, begin, end);
}

static void hybrid_sort(struct recorder *recorder)
{
    uint64_t searches = 2 * ((uint64_t)window_count(recorder) + 1);

    sweep_run(recorder, COARSE_SWEEP);
    recorder_dispatch(recorder, KERNEL_BOUNDS,
                      divide_up(searches, recorder->family->helper_workgroup));

    recorder->push.end = early_windows(recorder);
    recorder_dispatch(recorder, KERNEL_ENLIST,
                      divide_up(window_count(recorder), recorder->family->helper_workgroup));
    recorder_dispatch(recorder, KERNEL_TRIAGE, 1);
    gather(recorder, GATHER_OUT);
    sweep_count(recorder, PLAIN_SWEEP, 0, recorder->push.count);
    sweep_run(recorder, PLAIN_SWEEP);
    gather(recorder, GATHER_BACK);
    gather(recorder, GATHER_ONWARD);

    finish_windows(recorder, 0, 0, early_windows(recorder));
}

static void hybrid_finish(struct recorder *recorder)
{
    finish_windows(recorder, 1, early_windows(recorder), window_count(recorder));
}

const struct method hybrid_method = {
    .algorithm = ALGORITHM_HYBRID,
    .kernels = KERNEL_BIT(KERNEL_SAMPLE) | KERNEL_BIT(KERNEL_COARSE_COUNT) |
               KERNEL_BIT(KERNEL_COARSE_PLAN) | KERNEL_BIT(KERNEL_COARSE_PASS) |
               KERNEL_BIT(KERNEL_BOUNDS) | KERNEL_BIT(KERNEL_TRIAGE) | KERNEL_BIT(KERNEL_GATHER) |
               KERNEL_BIT(KERNEL_ENLIST) | KERNEL_BIT(KERNEL_FINISH) | KERNEL_BIT(KERNEL_MEND) |
               SWEEP_KERNELS,
    .open = hybrid_open,
    .count = hybrid_count,
    .sort = hybrid_sort,
    .finish = hybrid_finish,
};

static void sort_one_chunk(struct recorder *recorder)
{
    recorder_dispatch(recorder, KERNEL_MEND, 1);
}

const struct method hybrid_small_method = {
    .algorithm = ALGORITHM_HYBRID,
    .kernels = KERNEL_BIT(KERNEL_MEND),
    .in_shared_memory = true,
    .sort = sort_one_chunk,
};
