// A bucket of two sorted pieces is merged from the spare arrays into the output. Each piece has a
// workgroup, which writes the positions that the piece has.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/merge.glsl"
#include "hybrid/chunk_lists.glsl"

void main()
{
    Chunk own;
    if (!take_chunk(HALF_CHUNKS, own))
        return;

    Span bucket = own.bucket;
    Runs halves = Runs(bucket.begin, bucket.begin + piece_keys_of(bucket), bucket.end);

    trace(TRACE_HALVES);
    ROLLED (uint first = own.keys.begin; first < own.keys.end; first += MERGE_BLOCK) {
        merge_block(push.buffers.spare, halves, first - halves.begin,
                    min(own.keys.end - first, MERGE_BLOCK), push.buffers.to);
        barrier();
    }
}
