// Checks a job's segment offsets, and sets a head flag for each in the bitmap at push.table. It
// also lists each segment that is not tiny, in the list for its class of sizes. Whatever the
// offsets are, it writes nothing out of bounds.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "segments/classes.glsl"

const uint BLOCK = STREAM_KEYS_PER_THREAD * THREADS;

shared uint has_tiny;
shared uint longest;

void classify_offset(uint index)
{
    uint64_t offset = offset_at(index);
    uint64_t previous = offset_at(max(index, 1) - 1);
    Span segment = Span(uint(previous), uint(offset));

    if (offset > push.count || offset < previous) {
        atomicMin(classes.first_bad, index);
        return;
    }
    if (index == 0)
        classes.covered.begin = segment.end;
    if (index == classes.offset_count - 1)
        classes.covered.end = segment.end;
    if (index != 0 && offset == previous)
        return;

    atomicOr(Words(push.table).at[segment.end / 32], 1u << segment.end % 32);
    if (segment.end - segment.begin > TINY_SEGMENT) {
        list_segment(segment);
        atomicMax(longest, segment.end - segment.begin);
    } else if (index != 0) {
        atomicOr(has_tiny, 1);
    }
}

void main()
{
    if (group_index() >= divide_up(classes.offset_count, BLOCK))
        return;
    if (THREAD == 0)
        has_tiny = longest = 0;
    barrier();

    uint first = group_index() * BLOCK;
    uint end = min(first + BLOCK, classes.offset_count);
    ROLLED (uint index = first + THREAD; index < end; index += THREADS)
        classify_offset(index);
    barrier();

    if (THREAD == 0 && has_tiny != 0)
        atomicOr(classes.has_tiny, 1);
    if (THREAD == 0 && longest != 0)
        atomicMax(classes.longest, longest);
}
