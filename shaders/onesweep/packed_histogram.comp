// histogram.glsl, for a sweep that packs its keys; see packing.glsl.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PACKED

#include "onesweep/histogram.glsl"
