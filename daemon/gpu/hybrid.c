/*
 * Hybrid: a few coarse passes put the keys in buckets, and each bucket is finished in shared
 * memory. A plain sweep takes whatever that cannot: oversize buckets, or all keys if they suit no
 * buckets.
 *
 * The host records every step, and the kernels decide which of them have work to do.
 */
#include "daemon/gpu/method.h"
#include "daemon/util.h"

static void gather(struct recorder *recorder, uint32_t direction, uint32_t windows)
{
    recorder->push.step = direction;
    recorder_dispatch_looping(recorder, KERNEL_GATHER, windows);
}

static void record_hybrid(struct recorder *recorder)
{
    uint32_t windows = divide_up(recorder->push.count, shape_window(recorder->family->shape));
    uint32_t threads = recorder->family->helper_workgroup;

    recorder->push.forced_passes = recorder->tuning->hybrid_passes;
    recorder_dispatch(recorder, KERNEL_SAMPLE, 1);
    record_sweep(recorder, COARSE_SWEEP);

    recorder_dispatch(recorder, KERNEL_BOUNDS, divide_up(windows + 1, threads / 2));
    recorder_dispatch(recorder, KERNEL_ENLIST, divide_up(windows, threads));
    recorder_dispatch(recorder, KERNEL_TRIAGE, 1);

    gather(recorder, GATHER_OUT, windows);
    record_sweep(recorder, PLAIN_SWEEP);
    gather(recorder, GATHER_BACK, windows);
    gather(recorder, GATHER_ONWARD, windows);

    recorder_dispatch_planned(recorder, KERNEL_FINISH, offsetof(State, finish_grid));
    recorder_dispatch_looping(recorder, KERNEL_MEND, windows);
}

const struct method hybrid_method = {
    .algorithm = ALGORITHM_HYBRID,
    .kernels = KERNEL_BIT(KERNEL_SAMPLE) | COARSE_SWEEP_KERNELS | KERNEL_BIT(KERNEL_BOUNDS) |
               KERNEL_BIT(KERNEL_ENLIST) | KERNEL_BIT(KERNEL_TRIAGE) | KERNEL_BIT(KERNEL_GATHER) |
               PLAIN_SWEEP_KERNELS | KERNEL_BIT(KERNEL_FINISH) | KERNEL_BIT(KERNEL_MEND),
    .record = record_hybrid,
};

static void record_one_chunk(struct recorder *recorder)
{
    recorder_dispatch(recorder, KERNEL_MEND, 1);
}

const struct method hybrid_small_method = {
    .algorithm = ALGORITHM_HYBRID,
    .kernels = KERNEL_BIT(KERNEL_MEND),
    .in_shared_memory = true,
    .record = record_one_chunk,
};
