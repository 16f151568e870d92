// Lets filter_top.comp run, if the offsets are sound and no segment has more than push.end keys. It
// then empties the lists of segments, for that kernel to fill with what it leaves of them.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "segments/classes.glsl"

void main()
{
    if (THREAD != 0 || classes.first_bad != NO_OFFSET || classes.longest > push.end)
        return;

    classes.is_filtered = 1;
    classes.has_tiny = 0;
    classes.long_keys = 0;
    UNROLLED (uint size_class = 0; size_class < SEGMENT_CLASSES; size_class++)
        classes.counts[size_class] = 0;
}
