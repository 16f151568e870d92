// A workgroup cuts one listed segment into strips of push.end keys, and appends them to the list at
// push.table. The grid of the kernels that go through the strips grows with that list.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "segments/classes.glsl"

layout(buffer_reference, std430, buffer_reference_align = 4) buffer StripRef { Strip it; };

#define strip_keys push.end

shared uint first_strip;

uint append_strips(uint count)
{
    uint first = atomicAdd(classes.strip_count, count);

    atomicMax(classes.strip_grid.x, min(first + count, MAX_GROUPS));
    atomicMax(classes.strip_grid.y, divide_up(first + count, MAX_GROUPS));
    return first;
}

void main()
{
    Span segment = listed_span();
    uint count = divide_up(segment.end - segment.begin, strip_keys);

    if (THREAD == 0)
        first_strip = append_strips(count);
    barrier();

    Span peers = Span(first_strip, first_strip + count);
    ROLLED (uint i = THREAD; i < count; i += THREADS) {
        uint begin = segment.begin + i * strip_keys;
        Span keys = Span(begin, begin + min(segment.end - begin, strip_keys));

        StripRef(push.table + uint64_t(peers.begin + i) * STRIP_BYTES).it =
            Strip(keys, peers, segment.begin);
    }
}
