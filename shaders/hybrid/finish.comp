// A workgroup sorts one listed chunk in shared memory by bins, and writes it out. A chunk with a
// crowded bin is left as it is, and listed for finish_crowded.comp.
#version 460
#extension GL_GOOGLE_include_directive : require

#define IN_PLACE
#define SPANS_ZERO false

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/bin_sort.glsl"
#include "block_sort/store.glsl"
#include "hybrid/chunk_lists.glsl"

// A pipeline for each list saves the registers that a push constant would take.
const uint OWN_LIST = TRIAL ? TRIAL_CHUNKS : MAIN_CHUNKS;

void main()
{
    Arrays from = state.bucketed;
    Chunk chunk;
    if (!take_chunk(OWN_LIST, chunk))
        return;

    load_chunk(from, chunk.keys);
    bool is_sorted = sort_chunk_by_bins();

    // Reading the chunk again keeps it out of the registers.
    chunk = chunk_at(OWN_LIST, opaque(group_index()));
    if (is_sorted)
        store_chunk(from, destination_of(chunk), chunk.keys);
    else if (THREAD == 0)
        list_chunk(CROWDED_CHUNKS, chunk);
}
