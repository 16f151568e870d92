/*
 * Onesweep: one read counts every digit, then each digit takes one pass with look-back. Passes
 * that the counts show to be needless are dispatched empty.
 */
#include "daemon/gpu/sort/methods/method.h"
#include "daemon/util.h"

static const struct {
    enum kernel histogram;
    enum kernel plan;
    enum kernel pass;
} sweep_kernels[] = {
    [PLAIN_SWEEP] = {KERNEL_HISTOGRAM, KERNEL_PLAN_PASSES, KERNEL_PASS},
    [COARSE_SWEEP] = {KERNEL_COARSE_HISTOGRAM, KERNEL_COARSE_PLAN_PASSES, KERNEL_COARSE_PASS},
};

void add_sweep(struct dispatch_list *list, unsigned sweep)
{
    uint32_t blocks = stream_blocks_in(list, list->push.count);
    uint32_t tiles = divide_up(list->push.count, pass_tile_keys(list->set->sizes));
    uint32_t digit_bits = list->tuning->digit_bits;
    uint32_t passes = sweep == COARSE_SWEEP
                          ? MAX_COARSE_PASSES(list->set->format.key_bytes, digit_bits)
                          : divide_up(list->key_bits, digit_bits);

    list->push.table = list->statuses_address;
    dispatch_list_add_looping(list, sweep_kernels[sweep].histogram, max_u64(blocks, tiles));
    dispatch_list_add(list, sweep_kernels[sweep].plan, 1);
    dispatch_list_end_in_output(list);
    for (uint32_t pass = 0; pass < passes; pass++) {
        list->push.step = pass;
        list->push.begin = list->switches.recounts;
        dispatch_list_add_indirect(list, sweep_kernels[sweep].pass, tiles,
                                   offsetof(State, sweeps[sweep].passes[pass].grid));
    }
    if (sweep == PLAIN_SWEEP)
        dispatch_list_add_looping(list, KERNEL_COPY_RESULT, blocks);
}

static void add_onesweep(struct dispatch_list *list)
{
    dispatch_list_add(list, KERNEL_INIT, 1);
    add_sweep(list, PLAIN_SWEEP);
}

const struct method onesweep_method = {
    .id = METHOD_ONESWEEP,
    .algorithm = ALGORITHM_ONESWEEP,
    .kernels = KERNEL_BIT(KERNEL_INIT) | PLAIN_SWEEP_KERNELS,
    .uses_spares = true,
    .uses_state = true,
    .has_output = true,
    .add_dispatches = add_onesweep,
};
