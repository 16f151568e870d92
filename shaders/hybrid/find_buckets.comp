// After the coarse passes, finds the bucket that holds the first position of each window. One
// thread searches for the bucket's start and one for its end. A search goes no further than
// MAX_BUCKET keys, which is enough to show that a bucket is oversize.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "hybrid/windows.glsl"

uint bucket_at(uint position)
{
    Key key = load_key(sweep.result.keys, position, 0);
    return mapped(ordinal_of(key), state.map) >> state.bucket_shift;
}

uint find_end(uint position, bool upper)
{
    uint bucket = bucket_at(position);
    uint room = upper ? push.count - 1 - position : position;
    uint near = min(room, CAPACITY);
    bool is_large = bucket_at(upper ? position + near : position - near) == bucket;

    // The distance to the bucket's last key on this side lies between these two.
    uint low = is_large ? near : 0;
    uint high = is_large ? min(room, MAX_BUCKET) : near;
    while (low < high) {
        uint middle = high - (high - low) / 2;
        if (bucket_at(upper ? position + middle : position - middle) == bucket)
            low = middle;
        else
            high = middle - 1;
    }
    return upper ? position + low + 1 : position - low;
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
