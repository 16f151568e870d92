// The job's SegmentClasses, at push.state_address: its offsets, and its lists of segments by size.

#include "segments/segment_list.glsl"

layout(buffer_reference, std430, buffer_reference_align = 8) buffer ClassesRef {
    SegmentClasses it;
};
layout(buffer_reference, buffer_reference_align = 8) buffer OffsetRef { uint64_t it; };

#define classes ClassesRef(push.state_address).it

uint64_t offset_at(uint index)
{
    return OffsetRef(classes.offsets + uint64_t(index) * 8).it;
}

// A list can overflow only if the offsets are bad, and then the job is refused.
void list_segment(Span segment)
{
    uint size_class = 0;
    while (size_class < HUGE_CLASS &&
           segment.end - segment.begin > classes.lists[size_class].max_keys)
        size_class++;

    uint index = atomicAdd(classes.counts[size_class], 1);
    if (index < classes.lists[size_class].room)
        span_at(classes.lists[size_class].spans, index) = segment;
    if (size_class == LONG_CLASS)
        atomicAdd(classes.long_keys, segment.end - segment.begin);
}

// Only once classify.comp has found the offsets sound.
Span segment_at(uint index)
{
    return Span(uint(offset_at(index)), uint(offset_at(index + 1)));
}
