// Checks a job's segment offsets, sets a bit in push.table for each, and lists by size the segments
// that are not tiny. Whatever the offsets are, it writes nothing out of bounds.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common.glsl"
#include "keys.glsl"
#include "spans.glsl"

const uint BLOCK = STREAM_KEYS_PER_THREAD * THREADS;

layout(buffer_reference, std430, buffer_reference_align = 8) buffer SurveyRef { Survey it; };
layout(buffer_reference, buffer_reference_align = 8) buffer OffsetRef { uint64_t it; };

#define survey SurveyRef(push.state_address).it

shared uint has_tiny;

uint64_t offset_at(uint index)
{
    return OffsetRef(survey.offsets + uint64_t(index) * 8).it;
}

// Only offsets that are about to be refused can overfill a roster.
void enlist(Span segment)
{
    uint size_class = 0;
    while (size_class < LONG_CLASS &&
           segment.end - segment.begin > survey.rosters[size_class].most_keys)
        size_class++;

    uint index = atomicAdd(survey.counts[size_class], 1);
    if (index < survey.rosters[size_class].room)
        span_at(survey.rosters[size_class].spans, index) = segment;
}

void study_offset(uint index)
{
    uint64_t offset = offset_at(index);
    uint64_t previous = offset_at(max(index, 1) - 1);
    Span segment = Span(uint(previous), uint(offset));

    if (offset > push.count || offset < previous) {
        atomicMin(survey.first_bad, index);
        return;
    }
    if (index == 0)
        survey.covered.begin = segment.end;
    if (index == survey.offset_count - 1)
        survey.covered.end = segment.end;
    if (index != 0 && offset == previous)
        return;

    atomicOr(Words(push.table).at[segment.end / 32], 1u << segment.end % 32);
    if (segment.end - segment.begin > TINY_SEGMENT)
        enlist(segment);
    else if (index != 0)
        atomicOr(has_tiny, 1);
}

void main()
{
    if (group_index() >= divide_up(survey.offset_count, BLOCK))
        return;
    if (THREAD == 0)
        has_tiny = 0;
    barrier();

    uint first = group_index() * BLOCK;
    uint end = min(first + BLOCK, survey.offset_count);
    ROLLED (uint index = first + THREAD; index < end; index += THREADS)
        study_offset(index);
    barrier();

    if (THREAD == 0 && has_tiny != 0)
        atomicOr(survey.has_tiny, 1);
}
