// Writes the grids of the dispatches that follow, which sort a job of push.count keys as far as
// they can with no help from the host. The PLAN_ flags in push.step say what the host has recorded.
// If that completes the job, the number of outputs becomes the Report's indirect count; if not, 0
// does.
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
    bool sorts_short = classes.first_bad == NO_OFFSET && !lacks_filter;
    bool sorts_long = sorts_short && (push.step & PLAN_LONG) != 0;
    bool is_complete = sorts_short && (sorts_long || classes.counts[LONG_CLASS] == 0) &&
                       classes.counts[HUGE_CLASS] == 0 && (is_top || covers_all);
    uint tiny_keys = sorts_short && classes.has_tiny != 0 ? push.count : 0;
    uint output_count = is_top ? classes.output_count : push.count;

    classes.has_sorted_short = uint(sorts_short);
    classes.has_sorted_long = uint(sorts_long);
    classes.is_complete = uint(is_complete);
    classes.tiny_grid = grid_of(divide_up(tiny_keys, TINY_WINDOW));
    UNROLLED (uint size_class = 0; size_class < HUGE_CLASS; size_class++)
        classes.listed_grids[size_class] = grid_of(sorts_short ? classes.counts[size_class] : 0);
    report.indirect_count = is_complete ? output_count : 0;
    ClassesRef(push.list).it = classes;
}
