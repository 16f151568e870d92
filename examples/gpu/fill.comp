// Stands in for a culling pass: writes a frame's keys, and how many of them there are.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 64) in;

layout(buffer_reference, std430, buffer_reference_align = 4) writeonly buffer Scene {
    uint count;
    uint keys[];
};

layout(push_constant) uniform Push {
    Scene scene;
    uint frame;
};

void main()
{
    uint index = gl_GlobalInvocationID.x;

    scene.keys[index] = (index + frame) * 2654435761u;
    if (index == 0)
        scene.count = 1000 * frame;
}
