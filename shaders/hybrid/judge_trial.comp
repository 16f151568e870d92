// One thread looks at how finish.comp did on the trial chunks. If it gave up on most of them, the
// other chunks go straight to finish_crowded.comp, which saves reading them for nothing.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"

void main()
{
    uint crowded = state.chunk_counts[CROWDED_CHUNKS];
    if (THREAD != 0 || 4 * crowded <= 3 * state.chunk_counts[TRIAL_CHUNKS])
        return;

    trace(TRACE_NO_BINS);
    state.passed_chunks = state.chunk_counts[MAIN_CHUNKS];
    state.chunk_grids[CROWDED_CHUNKS] = grid_of(crowded + state.chunk_counts[MAIN_CHUNKS]);
    state.chunk_counts[MAIN_CHUNKS] = 0;
    state.chunk_grids[MAIN_CHUNKS] = grid_of(0);
}
