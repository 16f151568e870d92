// Starts onesweep: one workgroup sets up the plain sweep over the whole job.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "onesweep/init.glsl"

void main()
{
    init_plain_sweep(push.buffers, live_count());
    if (THREAD == 0)
        state.gathering = 0;
}
