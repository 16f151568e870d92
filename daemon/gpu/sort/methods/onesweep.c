/*
 * Onesweep: one read counts every digit, then each digit takes one pass with look-back. Passes
 * that the counts show to be needless are dispatched empty. So are the kernels for packed keys, or
 * else those for the keys' own digits.
 */
#include "daemon/gpu/sort/methods/method.h"
#include "daemon/util.h"

#define BLOCKS_PER_HISTOGRAM 4

static const struct {
    enum kernel histogram;
    enum kernel plan;
    enum kernel pass;
} sweep_kernels[] = {
    [PLAIN_SWEEP] = {KERNEL_HISTOGRAM, KERNEL_PLAN_PASSES, KERNEL_PASS},
    [COARSE_SWEEP] = {KERNEL_COARSE_HISTOGRAM, KERNEL_COARSE_PLAN_PASSES, KERNEL_COARSE_PASS},
};

/*
 * Each workgroup of a histogram ends by adding its counts to the sweep's, which takes a while. So
 * a job of middle size is quicker with fewer workgroups, which count up to BLOCKS_PER_HISTOGRAM
 * blocks each.
 */
static uint32_t histogram_pieces(uint32_t pieces, const struct tuning *tuning)
{
    if (pieces > BLOCKS_PER_HISTOGRAM * tuning->filling_groups)
        return pieces;
    return min_u64(pieces, max_u64(pieces, tuning->filling_groups) / BLOCKS_PER_HISTOGRAM);
}

bool sweep_may_pack(const struct dispatch_list *list)
{
    return list->push.count >= list->switches.packing_from;
}

static void add_histogram(struct dispatch_list *list, unsigned sweep, uint32_t pieces)
{
    size_t first = list->count;

    dispatch_list_add_looping(list, sweep_kernels[sweep].histogram, pieces);
    if (sweep == PLAIN_SWEEP && sweep_may_pack(list))
        dispatch_list_add_looping(list, KERNEL_PACKED_HISTOGRAM, pieces);
    dispatch_list_share_barrier(list, first);
}

/* Keys are packed only to save a pass, so the last one is never theirs. */
static void add_passes(struct dispatch_list *list, unsigned sweep, uint32_t tiles)
{
    uint32_t digit_bits = list->tuning->digit_bits;
    uint32_t passes = sweep == COARSE_SWEEP
                          ? MAX_COARSE_PASSES(list->set->format.key_bytes, digit_bits)
                          : divide_up(list->key_bits, digit_bits);

    for (uint32_t pass = 0; pass < passes; pass++) {
        size_t first = list->count;

        list->push.step = pass;
        list->push.begin = list->switches.recounts;
        dispatch_list_add_indirect(list, sweep_kernels[sweep].pass, tiles,
                                   offsetof(State, sweeps[sweep].passes[OWN_DIGITS][pass].grid));
        if (sweep == PLAIN_SWEEP && sweep_may_pack(list) && pass + 1 < passes)
            dispatch_list_add_indirect(
                list, KERNEL_PACKED_PASS, tiles,
                offsetof(State, sweeps[sweep].passes[PACKED_DIGITS][pass].grid));
        dispatch_list_share_barrier(list, first);
    }
}

void add_sweep(struct dispatch_list *list, unsigned sweep)
{
    uint32_t blocks = stream_blocks_in(list, list->push.count);
    uint32_t tiles = divide_up(list->push.count, pass_tile_keys(list->set->sizes));

    list->push.table = list->statuses_address;
    add_histogram(list, sweep, histogram_pieces(max_u64(blocks, tiles), list->tuning));
    dispatch_list_add(list, sweep_kernels[sweep].plan, 1);
    dispatch_list_end_in_output(list);
    add_passes(list, sweep, tiles);
    if (sweep == PLAIN_SWEEP)
        dispatch_list_add_looping(list, KERNEL_COPY_RESULT, blocks);
}

static void add_onesweep(struct dispatch_list *list)
{
    list->push.step = sweep_may_pack(list);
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
