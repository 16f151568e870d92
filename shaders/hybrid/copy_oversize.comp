// Copies the oversize buckets, as push.step says: on to the job's output if the coarse passes ended
// in the spare arrays, out from there to the plain sweep's array, or back once they are sorted.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "hybrid/windows.glsl"

void main()
{
    Arrays bucketed = state.bucketed;
    Arrays gathered = push.buffers.spare;
    if (state.gathering == 0 || (push.step == GATHER_ONWARD && bucketed == push.buffers.to))
        return;

    for (uint window = group_index(); window < window_count(); window += push.strips) {
        WindowWork work = work_of(window);
        uint position = window_at(window).gathered_at +
                        window_at(window - window % THREADS).group_gathered;

        UNROLLED (uint i = 0; i < 2; i++) {
            Span part = work.oversize[i];
            if (push.step == GATHER_OUT)
                copy_run(push.buffers.to, part.begin, gathered, position, size_of(part));
            else if (push.step == GATHER_BACK)
                copy_run(gathered, position, push.buffers.to, part.begin, size_of(part));
            else
                copy_run(bucketed, part.begin, push.buffers.to, part.begin, size_of(part));
            position += size_of(part);
        }
    }
}
