// At the first level, a workgroup replaces one child's count in each strip by its count in the
// earlier strips, and leaves the total for scan_children.comp. That kernel sums the second level's
// strips itself, since a parent there has few.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/block_scan.glsl"
#include "sample_sort/levels.glsl"

void main()
{
    uint child = group_index();
    uint strips = strip_count();
    if (child >= 1u << child_bits || strips == 0)
        return;

    uint share = divide_up(strips, THREADS);
    Span own = Span(min(THREAD * share, strips), min((THREAD + 1) * share, strips));
    uint sum = 0;
    ROLLED (uint first = own.begin; first < own.end; first += STRIP_BATCH) {
        UNROLLED (uint i = 0; i < STRIP_BATCH; i++)
            sum += strip_at(min(first + i, own.end - 1)).counts[child] * uint(first + i < own.end);
    }

    scan_strips(own, child, sum_before(sum));
    if (THREAD == 0)
        parent_at(0).starts[child] = sum_of_all();
}
