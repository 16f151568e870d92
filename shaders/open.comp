// Starts onesweep: one workgroup asks for a plain sweep over the whole job.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"
#include "open.glsl"

void main()
{
    open_plain_sweep(push.route, live_count());
}
