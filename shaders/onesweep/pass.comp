// pass.glsl, for the digits of the keys themselves or of the linear map.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "onesweep/pass.glsl"
