// Copies the oversize buckets out to the plain sweep's array, or back again once they are sorted.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "window.glsl"

void main()
{
    if (state.gathered_count == 0)
        return;

    Arrays bucketed = sweep.result;
    Arrays gathered = state.sweeps[PLAIN_SWEEP].route.to;

    for (uint window = gl_WorkGroupID.x; window < window_count(); window += gl_NumWorkGroups.x) {
        Duties duties = duties_of(window);
        uint position = window_at(window).gathered_at;

        UNROLLED (uint i = 0; i < 2; i++) {
            Span part = duties.oversize[i];
            if (push.step == GATHER_OUT)
                copy_run(bucketed, part.begin, gathered, position, size_of(part));
            else
                copy_run(gathered, position, bucketed, part.begin, size_of(part));
            position += size_of(part);
        }
    }
}
