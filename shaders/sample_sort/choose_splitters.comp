// A workgroup sorts a random sample of one parent's keys, and takes its splitters from that.
//
// For a larger sample, push.strips workgroups first sort one each, and leave an even selection of
// theirs in the level's output. A second dispatch sorts those together. push.end is a DRAW_
// constant plus DRAW_STAGES times the number of parents.
#version 460
#extension GL_GOOGLE_include_directive : require

#define BITONIC_MERGES

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/merge_sort.glsl"
#include "common/sampling.glsl"
#include "sample_sort/levels.glsl"

#define stage (push.end % DRAW_STAGES)
#define parent_count (push.end / DRAW_STAGES)
#define draws push.strips

// Enough for buckets that are a small part of a chunk. Larger ones get several samples.
const uint SAMPLES_PER_CHILD = 16;

void keep_selection(uint64_t selections, uint draw)
{
    ROLLED (uint rank = THREAD * draws + draw; rank < sample_size; rank += THREADS * draws)
        store_key(selections, rank, 0, sampled(rank));
}

// Ends in a barrier.
void load_selections(uint64_t selections)
{
    EACH_SAMPLE (rank)
        items[rank] = load_key(selections, rank, 0);
    barrier();
}

Key quantile(uint child)
{
    return sampled(child * sample_size >> child_bits);
}

// A quantile that repeats gets a child of its own, since the next one starts just above it.
Key splitter(uint child)
{
    if (child == 0)
        return 0;

    bool repeats = child > 1 && quantile(child) == quantile(child - 1);
    return quantile(child) + Key(repeats && quantile(child) != ALL_ONES);
}

void main()
{
    uint own = group_index() / draws;
    uint parent = split_level + own;

    // The first level runs beside sample.comp, so it cannot know whether it is needed.
    if (own >= parent_count || (split_level != 0 && !is_splitting()))
        return;

    Span keys = keys_of_parent(parent);
    sample_size = stage == DRAW_WHOLE ? min(SAMPLES_PER_CHILD << child_bits, CAPACITY) : CAPACITY;
    uint64_t selections = key_address(level_output().keys, own * sample_size);
    if (keys.begin == keys.end)
        return;

    if (stage == DRAW_TOGETHER)
        load_selections(selections);
    else
        draw_sample(level_input().keys, keys, 1 + group_index());
    sort_items(sample_size);

    if (stage == DRAW_PART) {
        keep_selection(selections, group_index() % draws);
        return;
    }
    for (uint child = THREAD; child < 1u << child_bits; child += THREADS)
        parent_at(parent).splitters[child] = splitter(child);
}
