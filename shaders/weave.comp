// Weaves a small job's sorted chunks into one: each key counts the keys that come before it in every
// other chunk. That is more work than radix passes, but it takes one dispatch instead of ten.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"

// Chunks that are searched side by side, so that their loads overlap.
const uint SEARCHES = 8;

#define EACH_SEARCH(i) UNROLLED (uint i = 0; i < SEARCHES; i++)

// Ties go to the key that lay first. Searching a key's own chunk gives its place there, so that
// chunk needs no case of its own. Probes past the end repeat the last key, and are then discounted.
uint count_before(uint first_chunk, uint position, Key order)
{
    uint ends[SEARCHES]; // of the keys that are known to come before
    EACH_SEARCH (i)
        ends[i] = (first_chunk + i) * CAPACITY;

    ROLLED (uint open = CAPACITY + 1; open > 1; open -= open / 2) {
        uint stride = open / 2;
        Key probes[SEARCHES];
        EACH_SEARCH (i)
            probes[i] = load_key(push.route.from.keys, min(ends[i] + stride, push.count) - 1, 0);
        lane_barrier(); // or the compiler saves registers by loading one after another
        EACH_SEARCH (i) {
            Key other = order_of(probes[i]);
            bool before = ends[i] + stride <= position ? other <= order : other < order;
            ends[i] += before ? stride : 0;
        }
    }

    uint sum = 0;
    EACH_SEARCH (i)
        sum += min(ends[i], push.count) - min((first_chunk + i) * CAPACITY, push.count);
    return sum;
}

void main()
{
    uint own = group_index() * THREADS + THREAD;
    uint position = min(own, push.count - 1);
    Key order = order_of(load_key(push.route.from.keys, position, 0));
    uint rank = 0;
    for (uint chunk = 0; chunk * CAPACITY < push.count; chunk += SEARCHES)
        rank += count_before(chunk, position, order);
    if (own < push.count)
        copy_one(push.route.from, position, push.route.to, rank);
}
