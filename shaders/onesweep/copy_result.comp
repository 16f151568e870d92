// Copies a plain sweep's result to the sweep's output, if its passes left it in another array. That
// happens in an in-place sort with an odd number of passes, and whenever there was no pass.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"

const uint ROWS = STREAM_KEYS_PER_THREAD;
const uint BLOCK = ROWS * THREADS;

// Loads come before stores, so that all of them are in flight at once.
void copy_whole_block(Arrays from, Arrays to, uint first)
{
    Key keys[ROWS];
    UNROLLED (uint row = 0; row < ROWS; row++)
        keys[row] = load_key(from.keys, first + THREAD, row * THREADS);
    UNROLLED (uint row = 0; row < ROWS; row++)
        store_key(to.keys, first + THREAD, row * THREADS, keys[row]);
    if (VALUE_WORDS == 0)
        return;

    Value values[ROWS];
    UNROLLED (uint row = 0; row < ROWS; row++)
        values[row] = load_value(from.values, first + THREAD, row * THREADS);
    UNROLLED (uint row = 0; row < ROWS; row++)
        store_value(to.values, first + THREAD, row * THREADS, values[row]);
}

void main()
{
    Arrays from = sweep.result;
    Arrays to = sweep.target;
    uint count = sweep.count;
    if (from == to)
        return;

    uint blocks = divide_up(count, BLOCK);
    ROLLED (uint block = group_index(); block < blocks; block += push.strips) {
        uint first = block * BLOCK;
        if (count - first >= BLOCK)
            copy_whole_block(from, to, first);
        else
            copy_run(from, first, to, first, count - first);
    }
}
