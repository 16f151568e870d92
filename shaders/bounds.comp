// After the coarse passes, finds the bucket at the start of each window by binary search, with a
// thread for either end. A search stops once it has gone far enough to show an oversize bucket.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "window.glsl"

uint find_end(uint position, bool upper)
{
    uint64_t keys = sweep.result.keys;
    Map map = state.map;
    uint shift = state.bucket_shift;
    uint bucket = place_of(order_of(load_key(keys, position, 0)), map) >> shift;

    uint low = upper ? position + 1 : position - min(position, CAPACITY);
    uint high = upper ? min(position + CAPACITY + 1, push.count) : position;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        bool inside = place_of(order_of(load_key(keys, middle, 0)), map) >> shift == bucket;
        if (inside == upper)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void main()
{
    if (sweep.pass_count == 0)
        return;

    uint window = (group_index() * THREADS + THREAD) / 2;
    bool upper = LANE % 2 == 1;
    if (window > window_count())
        return;

    uint found = window < window_count() ? find_end(window * WINDOW, upper) : push.count;
    if (upper)
        window_at(window).bucket.end = found;
    else
        window_at(window).bucket.begin = found;
}
