// Weaves a small job's sorted chunks into one: each key counts the keys that come before it in every
// other chunk. That is more work than radix passes, but it takes one dispatch instead of ten.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"

// Chunks that are searched side by side, so that their loads overlap.
const uint SEARCHES = 8;

// Ties go to the key that lay first. The probe may be past the end, where nothing comes before.
bool comes_before(uint probe, uint position, Key order)
{
    Key other = order_of(load_key(push.route.from.keys, min(probe, push.count - 1), 0));
    bool before = other < order || (other == order && probe < position);
    return bool(uint(before) & uint(probe < push.count));
}

// Searching a key's own chunk gives its place there, so that chunk needs no case of its own.
uint count_before(uint first_chunk, uint position, Key order)
{
    uint found[SEARCHES];
    UNROLLED (uint i = 0; i < SEARCHES; i++)
        found[i] = 0;

    ROLLED (uint stride = 1u << findMSB(CAPACITY); stride != 0; stride /= 2) {
        UNROLLED (uint i = 0; i < SEARCHES; i++) {
            uint next = min(found[i] + stride, CAPACITY);
            if (comes_before((first_chunk + i) * CAPACITY + next - 1, position, order))
                found[i] = next;
        }
    }

    uint sum = 0;
    UNROLLED (uint i = 0; i < SEARCHES; i++)
        sum += found[i];
    return sum;
}

void main()
{
    uint position = group_index() * THREADS + THREAD;
    if (position >= push.count)
        return;

    Key order = order_of(load_key(push.route.from.keys, position, 0));
    uint rank = 0;
    for (uint chunk = 0; chunk * CAPACITY < push.count; chunk += SEARCHES)
        rank += count_before(chunk, position, order);
    copy_one(push.route.from, position, push.route.to, rank);
}
