// Copies live_count() elements of a segmented sort's result from push.buffers.from to
// push.buffers.to. The DELIVER_ flags in push.step say whether that takes the keys too, whether it
// takes only the top of each segment, and whether it makes indices count from their segment's
// start.
//
// With tops, the words at push.list say where each segment starts in the output.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "segments/classes.glsl"

const uint ROWS = STREAM_KEYS_PER_THREAD;
const uint BLOCK = ROWS * THREADS;

#define EACH_ROW(row) UNROLLED (uint row = 0; row < ROWS; row++)

bool has_flag(uint flag)
{
    return (push.step & flag) != 0;
}

// The offsets' low words lie two apart. The address is chosen with no branch, since lavapipe would
// load from 0 in a search that has no steps.
uint output_start(uint segment)
{
    uint64_t top_start = push.list + uint64_t(segment) * 4;
    uint64_t offset = classes.offsets + uint64_t(segment) * 8;

    return Words(has_flag(DELIVER_TOPS) ? top_start : offset).at[0];
}

// How many segments start at or before this position of the output, given that it is low to high.
uint starts_up_to(uint position, uint low, uint high)
{
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (output_start(middle) <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void main()
{
    uint count = live_count();
    if (group_index() >= divide_up(count, BLOCK))
        return;

    uint first = group_index() * BLOCK;
    uint last = first + min(count - first, BLOCK) - 1;
    uint starts = starts_up_to(first, 0, classes.offset_count);
    uint high = starts_up_to(last, starts, classes.offset_count);
    Key keys[ROWS];
    Value values[ROWS];

    EACH_ROW (row) {
        uint position = min(first + row * THREADS + THREAD, last);
        starts = starts_up_to(position, starts, high);

        uint segment = max(starts, 1) - 1;
        uint begin = uint(offset_at(segment));
        uint source = has_flag(DELIVER_TOPS) ? begin + position - output_start(segment) : position;
        bool is_inside = starts != 0 && starts != classes.offset_count;

        if (has_flag(DELIVER_KEYS))
            keys[row] = load_key(push.buffers.from.keys, source, 0);
        if (VALUE_WORDS != 0) {
            values[row] = load_value(push.buffers.from.values, source, 0);
            values[row].x -= has_flag(DELIVER_IN_SEGMENT) && is_inside ? begin : 0;
        }
    }
    EACH_ROW (row) {
        bool is_real = first + row * THREADS + THREAD <= last;
        if (is_real && has_flag(DELIVER_KEYS))
            store_key(push.buffers.to.keys, first + THREAD, row * THREADS, keys[row]);
        if (is_real && VALUE_WORDS != 0)
            store_value(push.buffers.to.values, first + THREAD, row * THREADS, values[row]);
    }
}
