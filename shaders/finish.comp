// A workgroup sorts one listed chunk in shared memory, and writes it where the job wants it. A chunk
// that the quick way cannot sort is left untouched, and listed for mend.comp.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "chunk.glsl"
#include "chunk_io.glsl"
#include "window.glsl"

void list_clump(Span chunk)
{
    uint index = atomicAdd(state.parts[push.step].clump_count, 1);
    clump_at(push.begin, index) = chunk;
}

void main()
{
    Arrays from = sweep.result;
    uint chunk_count = state.parts[push.step].chunk_count;
    uint index = min(group_index(), 2 * (push.end - push.begin) - 1);
    Span chunk = chunk_at(push.begin, index); // read before it is known to exist, to save a wait
    if (group_index() >= chunk_count)
        return;

    load_chunk(from, chunk);
    if (sort_chunk_by_bins())
        store_chunk(from, push.route.to, chunk);
    else if (THREAD == 0)
        list_clump(chunk);
}
