// One workgroup looks at how finish.comp did on the trial chunks. If it gave up on most of them,
// the other chunks go straight to finish_crowded.comp, which saves reading them for nothing.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "hybrid/chunk_lists.glsl"

const uint BATCH = 8; // chunks that a thread loads at once

void main()
{
    uint crowded = state.chunk_counts[CROWDED_CHUNKS];
    uint others = state.chunk_counts[MAIN_CHUNKS];
    if (4 * crowded <= 3 * state.chunk_counts[TRIAL_CHUNKS])
        return;

    trace(TRACE_NO_BINS);
    ROLLED (uint first = THREAD; first < others; first += BATCH * THREADS) {
        Chunk chunks[BATCH];
        UNROLLED (uint i = 0; i < BATCH; i++)
            chunks[i] = chunk_at(MAIN_CHUNKS, min(first + i * THREADS, others - 1));
        UNROLLED (uint i = 0; i < BATCH; i++) {
            if (first + i * THREADS < others)
                chunk_at(CROWDED_CHUNKS, crowded + first + i * THREADS) = chunks[i];
        }
    }

    barrier_for_buffers();
    if (THREAD == 0) {
        state.chunk_counts[MAIN_CHUNKS] = 0;
        state.chunk_grids[MAIN_CHUNKS] = grid_of(0);
        state.chunk_counts[CROWDED_CHUNKS] = crowded + others;
        state.chunk_grids[CROWDED_CHUNKS] = grid_of(crowded + others);
    }
}
