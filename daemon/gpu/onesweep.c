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

void record_sweep(struct recorder *recorder, unsigned sweep)
{
    uint32_t blocks = recorder_blocks_in(recorder, recorder->push.count);
    uint32_t digit_bits = recorder->tuning->digit_bits;
    uint32_t passes = sweep == COARSE_SWEEP
                          ? MAX_COARSE_PASSES(recorder->family->id.key_bytes, digit_bits)
                          : divide_up(recorder->key_bits, digit_bits);

    recorder_dispatch_looping(recorder, sweeps[sweep].count, blocks);
    recorder_dispatch(recorder, sweeps[sweep].plan, 1);
    for (uint32_t pass = 0; pass < passes; pass++) {
        recorder->push.step = pass;
        recorder_dispatch_planned(recorder, sweeps[sweep].pass,
                                  offsetof(State, sweeps[sweep].passes[pass].grid));
    }
    if (sweep == PLAIN_SWEEP)
        recorder_dispatch_looping(recorder, KERNEL_MOVE, blocks);
}

static void record_onesweep(struct recorder *recorder)
{
    recorder_dispatch(recorder, KERNEL_OPEN, 1);
    record_sweep(recorder, PLAIN_SWEEP);
}

const struct method onesweep_method = {
    .algorithm = ALGORITHM_ONESWEEP,
    .kernels = KERNEL_BIT(KERNEL_OPEN) | PLAIN_SWEEP_KERNELS,
    .record = record_onesweep,
};
