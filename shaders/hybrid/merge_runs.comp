// Pass number push.step of merging the few ordered runs that check_order.comp found, in pairs.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/merge.glsl"
#include "hybrid/presorted.glsl"

// Where a run of this pass's input starts.
uint start_of(uint run)
{
    uint first_merged = run << push.step;
    return run == 0 ? 0 : state.run_starts[max(first_merged, 1) - 1];
}

void main()
{
    uint passes = merge_passes();
    if (push.step >= passes)
        return;

    uint block = group_index();
    ROLLED (uint run = 0; run < MAX_RUNS >> push.step; run += 2) {
        Runs pair = Runs(start_of(run), start_of(run + 1), start_of(run + 2));
        uint blocks = divide_up(pair.end - pair.begin, MERGE_BLOCK);
        if (block < blocks) {
            uint skipped = block * MERGE_BLOCK;
            merge_block(alternate(push.step, passes, push.buffers), pair, skipped,
                        min(pair.end - pair.begin - skipped, MERGE_BLOCK),
                        alternate(push.step + 1, passes, push.buffers));
            return;
        }
        block -= blocks;
    }
}
