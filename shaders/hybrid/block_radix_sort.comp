// A workgroup sorts CAPACITY keys of a small job in shared memory: by bins, or by a radix sort if a
// bin is crowded.
#version 460
#extension GL_GOOGLE_include_directive : require

#define IN_PLACE
#define SPANS_ZERO true

// A small job's keys may lie in a client's memory, and change. No load of one may be repeated.
#define KEY_ACCESS volatile

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/bin_sort.glsl"
#include "block_sort/radix_sort.glsl"
#include "block_sort/store.glsl"

void main()
{
    uint count = live_count();
    uint first = group_index() * CAPACITY;
    Span chunk = Span(first, min(first + CAPACITY, count));
    if (first >= count)
        return;

    load_chunk(push.buffers.from, chunk);
    sort_chunk();
    store_chunk(push.buffers.from, push.buffers.to, chunk);
}
