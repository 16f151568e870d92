// Sorts the chunks that finish.comp gave up on; or, with no State, a small job's keys as they lie,
// CAPACITY at a time. It is a kernel apart because its registers would halve the number of
// finishing workgroups that run.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "chunk.glsl"
#include "chunk_digits.glsl"
#include "chunk_io.glsl"
#include "window.glsl"

void main()
{
    bool whole = push.state_address == 0;
    uint count = whole ? divide_up(push.count, CAPACITY) : state.clump_count;

    ROLLED (uint i = gl_WorkGroupID.x; i < count; i += gl_NumWorkGroups.x) {
        Arrays from = push.route.from;
        Span chunk = Span(i * CAPACITY, min((i + 1) * CAPACITY, push.count));
        if (!whole) {
            from = sweep.result;
            chunk = clump_at(i);
        }
        load_chunk(from, chunk);
        sort_chunk();
        store_chunk(from, push.route.to, chunk);
        barrier();
    }
}
