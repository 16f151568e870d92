// Merges two sorted runs that lie end to end in push.buffers.from, the first of push.step keys. It
// writes the positions from push.begin to push.end of the result.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/merge.glsl"

void main()
{
    if (group_index() >= divide_up(push.end - push.begin, MERGE_BLOCK))
        return;

    uint begin = push.begin + group_index() * MERGE_BLOCK;
    merge_block(push.buffers.from, Runs(0, push.step, push.count), begin,
                min(push.end - begin, MERGE_BLOCK), push.buffers.to);
}
