// Compares every key with the one before it, if sample.comp saw no sign of disorder. It stops once
// any thread has seen a step up and any a step down.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "hybrid/presorted.glsl"

const uint ROWS = STREAM_KEYS_PER_THREAD / 2;
const uint BLOCK = ROWS * THREADS;

// All threads poll one word, which would be the bottleneck if they did so for every block.
const uint BLOCKS_PER_POLL = 8;

// Rows past the end repeat the last pair.
uint steps_in_block(uint first)
{
    uint steps = 0;

    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint position = min(first + row * THREADS + THREAD, push.count - 2);
        steps |= step_between(load_key(push.buffers.from.keys, position, 0),
                              load_key(push.buffers.from.keys, position, 1));
    }
    return steps;
}

void main()
{
    uint blocks = divide_up(push.count - 1, BLOCK);
    uint known = 0;

    ROLLED (uint block = group_index(), turn = 0; block < blocks; block += push.strips, turn++) {
        if (turn % BLOCKS_PER_POLL == 0)
            known = atomicLoad(state.steps, gl_ScopeDevice, 0, 0);
        if (!is_monotonic(known))
            break;

        uint found = steps_in_block(block * BLOCK) & ~known;
        if (found != 0)
            known = found | atomicOr(state.steps, found);
    }
}
