// scatter.glsl, with no subgroup operation.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "scatter.glsl"
