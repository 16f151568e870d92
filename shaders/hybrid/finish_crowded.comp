// A workgroup radix-sorts one of the chunks that finish.comp gave up on, and writes it out. That is
// not a part of finish.comp because both sorts together need more registers than either.
#version 460
#extension GL_GOOGLE_include_directive : require

#define IN_PLACE
#define SPANS_ZERO false

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/bin_sort.glsl"
#include "block_sort/radix_sort.glsl"
#include "block_sort/store.glsl"
#include "hybrid/chunk_lists.glsl"

void main()
{
    Arrays from = state.bucketed;
    Chunk chunk;
    if (!take_chunk(CROWDED_CHUNKS, chunk))
        return;

    load_chunk(from, chunk.keys);
    find_range();
    sort_chunk_by_digits();

    // Reading the bucket only now keeps it out of the registers.
    chunk.bucket = chunk_at(CROWDED_CHUNKS, opaque(group_index())).bucket;
    store_chunk(from, destination_of(chunk), chunk.keys);
}
