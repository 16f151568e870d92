// Compares every key with the one before it, and lists the first few steps down. It stops once the
// steps that any threads have seen, sample.comp's included, show that the keys are not presorted.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "hybrid/presorted.glsl"

const uint ROWS = STREAM_KEYS_PER_THREAD / 2;
const uint BLOCK = ROWS * THREADS;

// All threads poll one word, which would be the bottleneck if they did so for every block.
const uint BLOCKS_PER_POLL = 8;

// Returns STEP_OFTEN_DOWN if this one is too many.
uint list_descent(uint position)
{
    uint index = atomicAdd(state.descents, 1);
    if (index + 1 >= state.max_runs)
        return STEP_OFTEN_DOWN;
    state.run_starts[index] = position;
    return 0;
}

// Rows past the end repeat the last pair.
uint steps_in_block(uint first, uint known)
{
    uint steps = known;
    uint falls = 0; // a bit for each row

    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint position = min(first + row * THREADS + THREAD, push.count - 2);
        uint step = step_between(load_key(push.buffers.from.keys, position, 0),
                                 load_key(push.buffers.from.keys, position, 1));
        steps |= step;
        falls |= step == STEP_DOWN ? 1u << row : 0;
    }
    ROLLED (uint left = falls; left != 0 && (steps & STEP_OFTEN_DOWN) == 0; left &= left - 1) {
        uint next = first + findLSB(left) * THREADS + THREAD + 1;
        if (next < push.count)
            steps |= list_descent(next);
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
        if (!is_presorted(known))
            break;

        uint found = steps_in_block(block * BLOCK, known) & ~known;
        if (found != 0)
            known = found | atomicOr(state.steps, found);
    }
}
