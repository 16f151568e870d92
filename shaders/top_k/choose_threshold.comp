// One workgroup chooses the threshold; see threshold.glsl. Each thread takes the least of some
// random keys, and the one of those that has rank push.begin becomes the Selection's `high`.
//
// If many tie with it, there would be too many candidates. Then `low` is set above it, to say so.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/random.glsl"
#include "top_k/radix_select.glsl"
#include "top_k/threshold.glsl"

shared Key minima[THREADS];

Key least_of_sample()
{
    Key keys[THRESHOLD_SAMPLES_PER_THREAD];
    Key least = ALL_ONES;

    UNROLLED (uint i = 0; i < keys.length(); i++) {
        uint position = random_position(i * THREADS + THREAD, push.count);
        keys[i] = load_key(push.buffers.from.keys, position, 0);
    }
    barrier(); // or the compiler saves registers by loading one after another
    UNROLLED (uint i = 0; i < keys.length(); i++)
        least = min(least, ordinal_of(keys[i]));
    return least;
}

void main()
{
    Key own = least_of_sample();
    uint before = 0;
    uint up_to = 0;

    for (uint band = THREAD; band < band_count(); band += THREADS)
        band_total(band) = 0;
    minima[THREAD] = own;
    barrier();
    ROLLED (uint first = 0; first < THREADS; first += LANES) {
        UNROLLED (uint i = 0; i < LANES; i++) {
            Key other = minima[first + i];
            before += uint(first + i < THREAD ? other <= own : other < own);
            up_to += uint(other <= own);
        }
    }

    if (before == push.begin) {
        bool is_usable = up_to <= 2 * (push.begin + 1);
        selection.low = is_usable ? 0 : 1;
        selection.high = is_usable ? own : 0;
    }
}
