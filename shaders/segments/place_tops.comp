// Works out where the top push.end keys of each segment start in the output, and writes that to the
// words at push.list. A workgroup takes a block of offsets, and the last offset gets the total.
//
// With push.step of 0 it only leaves its block's sum in push.table, for reduce_scan/scan.comp. A
// job of one block does without both. Bad offsets give wrong sums, but then the job is refused.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/block_scan.glsl"
#include "common/strips.glsl"
#include "segments/classes.glsl"

void main()
{
    if (!has_strip())
        return;

    uint last = classes.offset_count - 1;
    uint first = group_index() * BLOCK + THREAD * BLOCK_ROWS;
    uint sizes[BLOCK_ROWS];
    uint sum = 0;
    EACH_BLOCK_ROW (i) {
        uint64_t size = offset_at(min(first + i + 1, last)) - offset_at(min(first + i, last));
        sizes[i] = min(uint(size), push.end);
        sum += sizes[i];
    }

    uint start = sum_before(sum);
    if (push.step == 0) {
        if (THREAD == 0)
            table_at(0, group_index()) = sum_of_all();
        return;
    }

    start += push.strips > 1 ? table_at(0, group_index()) : 0;
    EACH_BLOCK_ROW (i) {
        if (first + i <= last)
            Words(push.list + uint64_t(first) * 4).at[i] = start;
        if (first + i == last)
            classes.output_count = start;
        start += sizes[i];
    }
}
