// Sorts keys that never rise, by reversing them. Equal keys keep their order, which cannot be done
// in place. Then the keys go to the spare arrays, and the plain sweep copies them to the output.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "hybrid/presorted.glsl"

const uint ROWS = STREAM_KEYS_PER_THREAD / 4;
const uint BLOCK = ROWS * THREADS;

#define EACH_ROW(row) UNROLLED (uint row = 0; row < ROWS; row++)

// One thread loads and stores both keys of a pair, so this may work in place. Rows past the end
// load their thread's first pair again.
void swap_block(Arrays from, Arrays to, uint first, uint pairs)
{
    Key keys[2 * ROWS];
    Value values[2 * ROWS];
    uint own = first + THREAD;
    if (own >= pairs)
        return;

    EACH_ROW (row) {
        uint front = row * THREADS < pairs - own ? own + row * THREADS : own;
        uint back = push.count - 1 - front;

        keys[row] = load_key(from.keys, front, 0);
        keys[ROWS + row] = load_key(from.keys, back, 0);
        if (VALUE_WORDS != 0) {
            values[row] = load_value(from.values, front, 0);
            values[ROWS + row] = load_value(from.values, back, 0);
        }
    }
    EACH_ROW (row) {
        uint front = own + row * THREADS;
        uint back = push.count - 1 - front;

        if (row * THREADS < pairs - own) {
            store_key(to.keys, back, 0, keys[row]);
            store_key(to.keys, front, 0, keys[ROWS + row]);
            if (VALUE_WORDS != 0) {
                store_value(to.values, back, 0, values[row]);
                store_value(to.values, front, 0, values[ROWS + row]);
            }
        }
    }
}

bool ties_at(uint position, int direction, uint distance, Key ordinal)
{
    Key other = load_key(push.buffers.from.keys, position + direction * distance, 0);
    return ordinal_of(other) == ordinal;
}

// How many of the `room` keys to one side tie with this one. The steps double, and then halve.
uint count_ties(uint position, int direction, uint room, Key ordinal)
{
    uint ties = 0;
    uint stride = 1;

    ROLLED (; stride <= room - ties && ties_at(position, direction, ties + stride, ordinal);) {
        ties += stride;
        stride += min(stride, 0x80000000u - stride);
    }
    ROLLED (stride /= 2; stride != 0; stride /= 2) {
        if (stride <= room - ties && ties_at(position, direction, ties + stride, ordinal))
            ties += stride;
    }
    return ties;
}

void move_among_ties(Arrays to, uint position)
{
    uint after = push.count - 1 - position;
    Key ordinal = ordinal_of(load_key(push.buffers.from.keys, position, 0));
    uint lesser = after - count_ties(position, 1, after, ordinal);

    copy_one(push.buffers.from, position, to, lesser + count_ties(position, -1, position, ordinal));
}

void main()
{
    uint steps = state.steps;
    if (!is_reversed(steps))
        return;

    bool has_ties = (steps & STEP_TIE) != 0;
    Arrays to = push.buffers.to;
    if (has_ties && shares_memory(push.buffers.from, to))
        to = push.buffers.spare;
    if (group_index() == 0 && THREAD == 0)
        state.sweeps[PLAIN_SWEEP].buffers.from = to;

    uint count = has_ties ? push.count : divide_up(push.count, 2);

    trace(has_ties ? TRACE_REVERSED_WITH_TIES : TRACE_REVERSED);
    ROLLED (uint block = group_index(); block < divide_up(count, BLOCK); block += push.strips) {
        uint first = block * BLOCK;
        if (has_ties) {
            ROLLED (uint i = THREAD; i < min(count - first, BLOCK); i += THREADS)
                move_among_ties(to, first + i);
        } else {
            swap_block(push.buffers.from, to, first, count);
        }
    }
}
