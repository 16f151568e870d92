// A thread for each window lists its chunks, and places its oversize keys among its workgroup's.
// The windows before push.end make up the early part.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "scan.glsl"
#include "window.glsl"

void list_chunk(uint window, Span chunk)
{
    if (size_of(chunk) == 0)
        return;

    bool early = window < push.end;
    uint index = early ? atomicAdd(state.parts[0].chunk_count, 1)
                       : atomicAdd(state.parts[1].chunk_count, 1);
    chunk_at(early ? 0 : push.end, index) = chunk;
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
        list_chunk(window, duties.chunks[0]);
        list_chunk(window, duties.chunks[1]);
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
