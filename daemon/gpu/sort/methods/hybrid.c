/*
 * Hybrid: the keys are put in buckets, and each bucket is finished in shared memory. The buckets
 * come from a linear map and a few coarse passes, or from the sample sort. A plain sweep takes
 * whatever that cannot: oversize buckets, or all keys if they suit no buckets.
 *
 * The host records every step, and the kernels decide which of them have work to do.
 */
#include "daemon/gpu/sort/methods/method.h"
#include "daemon/gpu/sort/methods/sample_sort.h"
#include "daemon/util.h"

#define HYBRID_KERNELS                                                                   \
    (KERNEL_BIT(KERNEL_SAMPLE) | KERNEL_BIT(KERNEL_CHECK_ORDER) | COARSE_SWEEP_KERNELS | \
     KERNEL_BIT(KERNEL_FIND_BUCKETS) | KERNEL_BIT(KERNEL_LIST_CHUNKS) |                  \
     KERNEL_BIT(KERNEL_PLAN_FINISH) | KERNEL_BIT(KERNEL_FINISH) |                        \
     KERNEL_BIT(KERNEL_FINISH_CROWDED) | KERNEL_BIT(KERNEL_FINISH_TRIAL) |               \
     KERNEL_BIT(KERNEL_JUDGE_TRIAL) | KERNEL_BIT(KERNEL_MERGE_HALVES) |                  \
     KERNEL_BIT(KERNEL_MERGE_PIECES) | KERNEL_BIT(KERNEL_REVERSE) |                      \
     KERNEL_BIT(KERNEL_MERGE_RUNS) | KERNEL_BIT(KERNEL_COPY_OVERSIZE) | PLAIN_SWEEP_KERNELS)

/*
 * Any three chunks in a row hold more keys than a window, unless one of the sample sort's parents
 * ends among them.
 */
uint64_t max_chunks_for(uint64_t count, const struct tile_sizes *sizes)
{
    return 3 * divide_up(count, window_keys(sizes)) + (sizes->splitters_from ? MAX_CHILDREN : 0);
}

static uint32_t window_count(const struct dispatch_list *list)
{
    return divide_up(list->push.count, window_keys(list->set->sizes));
}

static bool has_trial(const struct dispatch_list *list)
{
    return list->push.count >= list->switches.trial_from;
}

static void add_sample(struct dispatch_list *list, bool may_split)
{
    if (may_split)
        add_first_splitters(list);

    size_t sample = list->count;
    list->push.step = list->switches.coarse_passes;
    list->push.begin = !may_split                     ? SPLIT_NEVER
                       : list->switches.always_splits ? SPLIT_ALWAYS
                                                      : SPLIT_IF_QUICKER;
    list->push.end =
        (has_trial(list) ? SAMPLE_TRIAL : 0) | (sweep_may_pack(list) ? SAMPLE_PACKING : 0);
    dispatch_list_add(list, KERNEL_SAMPLE, 1);
    dispatch_list_interleave(list, sample - may_split, sample);
    dispatch_list_add_looping(list, KERNEL_CHECK_ORDER, stream_blocks_in(list, list->push.count));
}

static void add_linear_buckets(struct dispatch_list *list)
{
    uint32_t threads = list->set->helper_workgroup;

    add_sweep(list, COARSE_SWEEP);
    list->push.table = list->windows_address;
    dispatch_list_add(list, KERNEL_FIND_BUCKETS, divide_up(window_count(list) + 1, threads / 2));
    dispatch_list_add(list, KERNEL_LIST_CHUNKS, divide_up(window_count(list), threads));
}

static void add_chunk_kernel(struct dispatch_list *list, enum kernel kernel, unsigned which)
{
    list->push.list = list->chunks_address;
    list->push.end = max_chunks_for(list->push.count, list->set->sizes);
    dispatch_list_add_indirect(list, kernel, list->push.end, offsetof(State, chunk_grids[which]));
    dispatch_list_end_in_output(list);
}

static void add_finish(struct dispatch_list *list)
{
    if (has_trial(list)) {
        add_chunk_kernel(list, KERNEL_FINISH_TRIAL, TRIAL_CHUNKS);
        dispatch_list_add(list, KERNEL_JUDGE_TRIAL, 1);
    }
    add_chunk_kernel(list, KERNEL_FINISH, MAIN_CHUNKS);
    add_chunk_kernel(list, KERNEL_FINISH_CROWDED, CROWDED_CHUNKS);
    add_chunk_kernel(list, KERNEL_MERGE_PIECES, PIECE_CHUNKS);
    add_chunk_kernel(list, KERNEL_MERGE_HALVES, HALF_CHUNKS);
    dispatch_list_interleave(list, list->count - 2, list->count - 1);
}

static void add_buckets_and_finish(struct dispatch_list *list, bool may_split)
{
    list->push.list = list->chunks_address;
    add_sample(list, may_split);

    size_t linear = list->count;
    add_linear_buckets(list);

    size_t splitting = list->count;
    if (may_split)
        add_split_levels(list);
    dispatch_list_interleave(list, linear, splitting);

    if (may_split && !arrays_are_same(list->push.buffers.to, list->output))
        add_equal_buckets(list);

    list->push.table = list->windows_address;
    list->push.list = list->verdict_address;
    list->push.step = arrays_are_same(list->push.buffers.from, list->output);
    dispatch_list_add(list, KERNEL_PLAN_FINISH, 1);
    add_finish(list);
}

static void add_hybrid(struct dispatch_list *list)
{
    add_buckets_and_finish(list, false);
}

/* A segment, or a top-k's candidates, may be far fewer keys than the job was planned for. */
static void add_splitting_hybrid(struct dispatch_list *list)
{
    add_buckets_and_finish(list, list->switches.always_splits ||
                                     sample_sort_suits(list->push.count, list->set->sizes));
}

static void add_copy_oversize(struct dispatch_list *list, uint32_t direction)
{
    list->push.table = list->windows_address;
    list->push.step = direction;
    dispatch_list_add_looping(list, KERNEL_COPY_OVERSIZE, window_count(list));
}

static void add_presorted(struct dispatch_list *list)
{
    dispatch_list_add_looping(list, KERNEL_REVERSE,
                              UINT64_C(2) * stream_blocks_in(list, list->push.count));
    dispatch_list_end_in_output(list);
    for (list->push.step = 0; list->push.step < MAX_MERGE_PASSES; list->push.step++)
        dispatch_list_add_indirect(list, KERNEL_MERGE_RUNS,
                                   MERGE_RUNS_GROUPS(merge_blocks_in(list, list->push.count)),
                                   offsetof(State, merge_grids[list->push.step]));
}

/* Two copies, a histogram, a plan and at least one pass. */
#define DISPATCHES_BEFORE_COPY_RESULT 5

_Static_assert(1 + MAX_MERGE_PASSES <= DISPATCHES_BEFORE_COPY_RESULT,
               "presorted keys must be sorted before the sweep copies them to the output");

/* The dispatches for presorted keys run beside the sweep's first ones, since only one has work. */
static void add_remainder(struct dispatch_list *list)
{
    size_t presorted = list->count;
    add_presorted(list);

    size_t sweep = list->count;
    add_copy_oversize(list, GATHER_ONWARD);
    add_copy_oversize(list, GATHER_OUT);
    add_sweep(list, PLAIN_SWEEP);
    add_copy_oversize(list, GATHER_BACK);
    dispatch_list_end_in_output(list);
    dispatch_list_interleave(list, presorted, sweep);
}

const struct method hybrid_method = {
    .id = METHOD_HYBRID,
    .algorithm = ALGORITHM_HYBRID,
    .kernels = HYBRID_KERNELS,
    .uses_spares = true,
    .uses_state = true,
    .has_output = true,
    .add_dispatches = add_hybrid,
    .add_remainder = add_remainder,
};

const struct method splitting_hybrid_method = {
    .id = METHOD_SPLITTING_HYBRID,
    .algorithm = ALGORITHM_HYBRID,
    .kernels = HYBRID_KERNELS | SAMPLE_SORT_KERNELS,
    .uses_spares = true,
    .uses_state = true,
    .has_output = true,
    .add_dispatches = add_splitting_hybrid,
    .add_remainder = add_remainder,
};

static void add_one_chunk(struct dispatch_list *list)
{
    dispatch_list_add(list, KERNEL_BLOCK_RADIX_SORT, 1);
    dispatch_list_end_in_output(list);
}

const struct method one_chunk_method = {
    .id = METHOD_ONE_CHUNK,
    .algorithm = ALGORITHM_HYBRID,
    .kernels = KERNEL_BIT(KERNEL_BLOCK_RADIX_SORT),
    .reads_once = true,
    .has_output = true,
    .add_dispatches = add_one_chunk,
};

static void add_few_chunks(struct dispatch_list *list)
{
    Buffers buffers = list->push.buffers;
    uint32_t count = list->push.count;

    if (count <= chunk_capacity(list->set->sizes)) {
        add_one_chunk(list);
        return;
    }
    list->push.buffers = (Buffers){.from = buffers.from, .to = buffers.spare};
    dispatch_list_add(list, KERNEL_BLOCK_RADIX_SORT,
                      divide_up(count, chunk_capacity(list->set->sizes)));
    list->push.buffers = (Buffers){.from = buffers.spare, .to = list->output};
    dispatch_list_add(list, KERNEL_RANK_MERGE, divide_up(count, list->set->helper_workgroup));
}

const struct method few_chunks_method = {
    .id = METHOD_FEW_CHUNKS,
    .algorithm = ALGORITHM_HYBRID,
    .kernels = KERNEL_BIT(KERNEL_BLOCK_RADIX_SORT) | KERNEL_BIT(KERNEL_RANK_MERGE),
    .uses_spares = true,
    .reads_once = true,
    .has_output = true,
    .add_dispatches = add_few_chunks,
};
