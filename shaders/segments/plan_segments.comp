// Decides whether the dispatches that follow can finish a job of push.count keys with no help from
// the host. If so, it writes their grids, and the number of outputs as the Report's indirect count.
// If not, it makes all of those 0. The PLAN_ flags in push.step say what the host has recorded.
//
// It then copies the SegmentClasses to push.list, which is in host memory.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE

#include "common/kernel.glsl"
#include "segments/classes.glsl"

void main()
{
    if (THREAD != 0)
        return;

    bool is_top = (push.step & PLAN_TOPS) != 0;
    bool covers_all = classes.covered.begin == 0 && classes.covered.end == push.count;
    bool lacks_filter = (push.step & PLAN_FILTERED) != 0 && classes.is_filtered == 0;
    bool is_planned = classes.first_bad == NO_OFFSET && classes.counts[LONG_CLASS] == 0 &&
                      (is_top || covers_all) && !lacks_filter;
    uint tiny_keys = is_planned && classes.has_tiny != 0 ? push.count : 0;
    uint output_count = is_top ? classes.output_count : push.count;

    classes.is_planned = uint(is_planned);
    classes.tiny_grid = grid_of(divide_up(tiny_keys, TINY_WINDOW));
    UNROLLED (uint size_class = 0; size_class < MEDIUM_CLASSES; size_class++)
        classes.medium_grids[size_class] = grid_of(is_planned ? classes.counts[size_class] : 0);
    report.indirect_count = is_planned ? output_count : 0;
    ClassesRef(push.list).it = classes;
}
