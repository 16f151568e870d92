// Merges a small job's sorted chunks. Each thread takes one key, and finds its rank by a binary
// search in every chunk. That is more work than radix passes, but it takes one dispatch instead of
// ten.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"

// Chunks that are searched side by side, so that their loads overlap.
const uint SEARCHES = 8;

#define EACH_SEARCH(i) UNROLLED (uint i = 0; i < SEARCHES; i++)

uint count = live_count();

// Counts the keys of SEARCHES chunks that come before this one. Of equal keys, the one at the lower
// position comes first, so the key's own chunk is no special case. A probe past the end reads the
// last key, and the counts are clamped afterwards.
uint count_before(uint first_chunk, uint position, Key ordinal)
{
    uint ends[SEARCHES]; // of the keys that are known to come before
    EACH_SEARCH (i)
        ends[i] = (first_chunk + i) * CAPACITY;

    ROLLED (uint open = CAPACITY + 1; open > 1; open -= open / 2) {
        uint stride = open / 2;
        Key probes[SEARCHES];
        EACH_SEARCH (i)
            probes[i] = load_key(push.buffers.from.keys, min(ends[i] + stride, count) - 1, 0);
        lane_barrier(); // or the compiler saves registers by loading one after another
        EACH_SEARCH (i) {
            Key other = ordinal_of(probes[i]);
            bool before = ends[i] + stride <= position ? other <= ordinal : other < ordinal;
            ends[i] += before ? stride : 0;
        }
    }

    uint sum = 0;
    EACH_SEARCH (i)
        sum += min(ends[i], count) - min((first_chunk + i) * CAPACITY, count);
    return sum;
}

void main()
{
    uint own = group_index() * THREADS + THREAD;
    uint position = min(own, count - 1);
    Key ordinal = ordinal_of(load_key(push.buffers.from.keys, position, 0));
    uint rank = 0;
    for (uint chunk = 0; chunk * CAPACITY < count; chunk += SEARCHES)
        rank += count_before(chunk, position, ordinal);
    if (own < count)
        copy_one(push.buffers.from, position, push.buffers.to, rank);
}
