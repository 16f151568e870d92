/*
 * Onesweep: one read counts every digit, then each digit takes one pass with a chained scan. Passes
 * that the counts show to be needless are dispatched empty.
 */
#include "daemon/gpu/method.h"
#include "daemon/util.h"

static const struct {
    enum kernel count;
    enum kernel plan;
    enum kernel pass;
} sweeps[] = {
    [PLAIN_SWEEP] = {KERNEL_COUNT, KERNEL_PLAN, KERNEL_PASS},
    [COARSE_SWEEP] = {KERNEL_COARSE_COUNT, KERNEL_COARSE_PLAN, KERNEL_COARSE_PASS},
};

static uint64_t blocks_in(const struct recorder *recorder, uint32_t count)
{
    return divide_up(count, (uint64_t)STREAM_KEYS_PER_THREAD * recorder->family->helper_workgroup);
}

void sweep_count(struct recorder *recorder, unsigned sweep, uint32_t begin, uint32_t end)
{
    recorder->push.begin = begin;
    recorder->push.end = end;
    recorder_dispatch_looping(recorder, sweeps[sweep].count, blocks_in(recorder, end - begin));
}

void sweep_run(struct recorder *recorder, unsigned sweep)
{
    uint32_t digit_bits = recorder->tuning->digit_bits;
    uint32_t passes = sweep == COARSE_SWEEP
                          ? MAX_COARSE_PASSES(recorder->family->id.key_bytes, digit_bits)
                          : divide_up(recorder->key_bits, digit_bits);

    recorder_dispatch(recorder, sweeps[sweep].plan, 1);
    for (uint32_t pass = 0; pass < passes; pass++) {
        recorder->push.step = pass;
        recorder_dispatch_planned(recorder, sweeps[sweep].pass,
                                  offsetof(State, sweeps[sweep].passes[pass].grid));
    }
    if (sweep == PLAIN_SWEEP)
        recorder_dispatch_looping(recorder, KERNEL_MOVE, blocks_in(recorder, recorder->push.count));
}

static void onesweep_open(struct recorder *recorder)
{
    recorder_dispatch(recorder, KERNEL_OPEN, 1);
}

static void onesweep_count(struct recorder *recorder, uint32_t begin, uint32_t end)
{
    sweep_count(recorder, PLAIN_SWEEP, begin, end);
}

static void onesweep_sort(struct recorder *recorder)
{
    sweep_run(recorder, PLAIN_SWEEP);
}

const struct method onesweep_method = {
    .algorithm = ALGORITHM_ONESWEEP,
    .kernels = KERNEL_BIT(KERNEL_OPEN) | SWEEP_KERNELS,
    .open = onesweep_open,
    .count = onesweep_count,
    .sort = onesweep_sort,
};
