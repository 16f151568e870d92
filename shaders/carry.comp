// Copies each strip to the same positions of the output: the keys, unless they are there already,
// and likewise the values.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common.glsl"
#include "keys.glsl"
#include "strip.glsl"

void carry_keys(uint first, uint end)
{
    Key keys[BLOCK_ROWS];

    load_block(first, end, keys);
    EACH_BLOCK_ROW (row) {
        if (block_position(first, row) < end)
            store_key(push.route.to.keys, first + THREAD, row * THREADS, keys[row]);
    }
}

void carry_values(uint first, uint end)
{
    Value values[BLOCK_ROWS];

    EACH_BLOCK_ROW (row) {
        uint position = min(block_position(first, row), end - 1);
        values[row] = load_value(push.route.from.values, position, 0);
    }
    EACH_BLOCK_ROW (row) {
        if (block_position(first, row) < end)
            store_value(push.route.to.values, first + THREAD, row * THREADS, values[row]);
    }
}

void main()
{
    if (!has_strip())
        return;

    Span span = own_strip().keys;
    EACH_BLOCK (first, span) {
        if (push.route.from.keys != push.route.to.keys)
            carry_keys(first, span.end);
        if (VALUE_WORDS != 0 && push.route.from.values != push.route.to.values)
            carry_values(first, span.end);
    }
}
