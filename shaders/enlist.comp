// A thread for each window lists its chunks, and places its oversize keys among its workgroup's.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "scan.glsl"
#include "window.glsl"

void list_chunk(Span chunk)
{
    if (size_of(chunk) != 0) {
        uint index = atomicAdd(state.chunk_count, 1);
        chunk_at(index) = chunk;
    }
}

void main()
{
    uint first = group_index() * THREADS;
    uint window = first + THREAD;
    uint oversize = 0;
    if (sweep.pass_count == 0 || first >= window_count())
        return;

    if (window < window_count()) {
        Duties duties = duties_of(window);
        list_chunk(duties.chunks[0]);
        list_chunk(duties.chunks[1]);
        oversize = size_of(duties.oversize[0]) + size_of(duties.oversize[1]);
    }

    uint before = sum_before(oversize);
    if (window < window_count())
        window_at(window).gathered_at = before;
    if (THREAD == THREADS - 1) {
        window_at(first).group_gathered = before + oversize;
        atomicAdd(state.gathered_count, before + oversize);
    }
}
