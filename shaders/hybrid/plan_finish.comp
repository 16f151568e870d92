// One workgroup plans the rest of a hybrid sort: where the chunks lie, and what is left to the
// plain sweep. That is nothing, the oversize buckets, the whole job, or a copy of presorted keys.
// It writes to the word at push.list whether that is anything. push.step says whether the output is
// the input.
//
// The buckets are already in order among themselves, so the oversize ones can be gathered, sorted
// as one array and copied back. That needs twice their size in the spare arrays, so it is done only
// if they hold at most half of the keys.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "onesweep/init.glsl"
#include "common/block_scan.glsl"
#include "hybrid/presorted.glsl"
#include "hybrid/windows.glsl"

// Replaces the total of each workgroup of list_chunks.comp by the sum of the totals before it.
void place_groups()
{
    uint groups = divide_up(window_count(), THREADS);
    uint share = divide_up(groups, THREADS);
    uint begin = min(THREAD * share, groups);
    uint end = min(begin + share, groups);

    uint sum = 0;
    for (uint group = begin; group < end; group++)
        sum += window_at(group * THREADS).group_gathered;

    uint start = sum_before(sum);
    for (uint group = begin; group < end; group++) {
        uint size = window_at(group * THREADS).group_gathered;
        window_at(group * THREADS).group_gathered = start;
        start += size;
    }
}

// By insertion. The list ends in the count, as often as there is room.
void sort_run_starts()
{
    for (uint i = 0; i < MAX_RUNS; i++) {
        uint start = i < state.descents ? state.run_starts[i] : push.count;
        uint at = i;
        for (; at > 0 && state.run_starts[max(at, 1) - 1] > start; at--)
            state.run_starts[at] = state.run_starts[at - 1];
        state.run_starts[at] = start;
    }
}

// A sweep with no digits only copies the keys to the output, from where any merges leave them.
void plan_presorted()
{
    Buffers buffers = push.buffers;

    buffers.from = alternate(merge_passes(), merge_passes(), push.buffers);
    init_sweep(PLAIN_SWEEP, buffers, push.count, 0, 0);
    if (THREAD == 0 && merge_passes() != 0)
        sort_run_starts();
}

void plan_merges()
{
    uint blocks = divide_up(push.count, MERGE_TILES * MERGE_KEYS_PER_THREAD * THREADS);

    for (uint pass = 0; pass < MAX_MERGE_PASSES; pass++)
        state.merge_grids[pass] = grid_of(pass < merge_passes() ? MERGE_RUNS_GROUPS(blocks) : 0);
}

void plan_gathering(uint oversize)
{
    Arrays low = push.buffers.spare;
    Arrays high = Arrays(key_address(low.keys, oversize), value_address(low.values, oversize));

    init_plain_sweep(Buffers(low, low, high), oversize, state.sampled);
    if (oversize != 0)
        place_groups();
}

void trace_choice(bool splits, bool whole)
{
    if (splits)
        trace(whole ? TRACE_HUGE_BUCKET : TRACE_SPLITTERS);
    else
        trace(TRACE_PLAIN_PASSES + (whole ? 0 : min(sweep.pass_count, 3)));
    if (!whole && state.gathered_count != 0)
        trace(TRACE_OVERSIZE_BUCKETS);
}

void main()
{
    bool presorted = is_presorted(state.steps);
    bool splits = state.splits != 0;
    uint oversize = state.gathered_count;
    bool whole = presorted || (splits ? state.has_huge_bucket != 0
                                      : sweep.pass_count == 0 || oversize > push.count / 2);
    bool is_done = presorted ? is_in_order(state.steps) && push.step != 0 : !whole && oversize == 0;
    Arrays bucketed = sweep.result;
    if (splits)
        bucketed = push.buffers.to;

    if (presorted)
        plan_presorted();
    else if (whole)
        init_plain_sweep(Buffers(bucketed, push.buffers.to, push.buffers.spare), push.count,
                         state.sampled);
    else
        plan_gathering(oversize);
    if (THREAD != 0)
        return;

    for (uint which = 0; whole && which < CHUNK_LISTS; which++)
        state.chunk_counts[which] = 0;
    state.chunk_grids[MAIN_CHUNKS] = grid_of(state.chunk_counts[MAIN_CHUNKS]);
    plan_merges();
    state.bucketed = bucketed;
    state.gathering = uint(!whole && oversize != 0);
    Words(push.list).at[0] = uint(!is_done);
    if (!presorted)
        trace_choice(splits, whole);
    else if (!is_reversed(state.steps))
        trace(is_in_order(state.steps) ? TRACE_IN_ORDER : TRACE_RUNS);
}
