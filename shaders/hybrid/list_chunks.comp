// One thread to a window reads the buckets that find_buckets.comp found, and appends the window's
// chunks to the list for finish.comp. It also counts the window's keys that lie in oversize
// buckets, and sums those counts within the workgroup. The sums say where copy_oversize.comp puts
// such keys.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/block_scan.glsl"
#include "hybrid/windows.glsl"

void main()
{
    uint first = group_index() * THREADS;
    uint window = first + THREAD;
    uint oversize = 0;
    if (sweep.pass_count == 0 || first >= window_count())
        return;

    if (window < window_count()) {
        WindowWork work = work_of(window);
        UNROLLED (uint i = 0; i < work.chunks.length(); i++) {
            if (size_of(work.chunks[i]) != 0)
                list_in_pieces(work.chunks[i]);
        }
        oversize = size_of(work.oversize[0]) + size_of(work.oversize[1]);
    }

    uint before = sum_before(oversize);
    if (window < window_count())
        window_at(window).gathered_at = before;
    if (THREAD == THREADS - 1) {
        window_at(first).group_gathered = before + oversize;
        atomicAdd(state.gathered_count, before + oversize);
    }
}
