// A workgroup sorts one listed segment in shared memory. A short chunk takes as long as a full one,
// so each class of sizes has a pipeline with its own CAPACITY.
#version 460
#extension GL_GOOGLE_include_directive : require

#define IN_PLACE
#define SPANS_ZERO true

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/bin_sort.glsl"
#include "block_sort/radix_sort.glsl"
#include "block_sort/store.glsl"
#include "segments/segment_list.glsl"

void main()
{
    Span segment = listed_span();
    if (segment.begin == segment.end)
        return;

    load_chunk(push.buffers.from, segment);
    sort_chunk();
    store_chunk(push.buffers.from, push.buffers.to, segment);
}
