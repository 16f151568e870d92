// Children whose keys are all equal are not finished. If the job's output is not where the second
// level leaves its keys, this copies them there, from push.buffers.from to push.buffers.to. A
// workgroup takes those that lie in one strip's positions.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "sample_sort/levels.glsl"

shared Span parts[MAX_CHILDREN];
shared uint part_count;

void main()
{
    uint strip = group_index();
    if (strip >= strip_count())
        return;

    Span own = keys_of_strip(strip);
    uint parent = parent_of_strip(strip);
    uint children = 1u << child_bits;
    if (THREAD == 0)
        part_count = 0;
    barrier();

    for (uint child = THREAD; child < children; child += THREADS) {
        uint next = parent_at(parent).starts[min(child + 1, children - 1)];
        Span part = Span(max(parent_at(parent).starts[child], own.begin),
                         child + 1 < children ? min(next, own.end) : own.end);
        if (part.begin < part.end && has_equal_keys(parent, child))
            parts[atomicAdd(part_count, 1)] = part;
    }
    barrier();

    ROLLED (uint i = 0; i < part_count; i++) {
        Span part = parts[i];
        copy_run(push.buffers.from, part.begin, push.buffers.to, part.begin, part.end - part.begin);
    }
}
