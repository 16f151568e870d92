// scatter.glsl, ranking by ballots.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "scatter.glsl"
