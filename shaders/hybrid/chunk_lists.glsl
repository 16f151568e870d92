// The lists of chunks, whose entries lie interleaved at push.list.
//
//   MAIN_CHUNKS, TRIAL_CHUNKS  every chunk is in one of these, for finish.comp
//   CROWDED_CHUNKS             those that it passes on to finish_crowded.comp
//   HALF_CHUNKS, PIECE_CHUNKS  those that are then merged with one other, or with several

#include "common/random.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) buffer ChunkRef { Chunk it; };

#define chunk_at(which, index) \
    ChunkRef(push.list + (uint64_t(index) * CHUNK_LISTS + (which)) * CHUNK_BYTES).it

const uint CHUNKS_PER_TRIAL = 32;
const uint MAX_BUCKET = MAX_PIECES * CAPACITY;

uint size_of(Span span)
{
    return span.end - span.begin;
}

// The list's grid grows with it, but for the longest list's, which plan_finish.comp sets.
void list_chunk(uint which, Chunk chunk)
{
    uint index = atomicAdd(state.chunk_counts[which], 1);

    chunk_at(which, index) = chunk;
    if (which != MAIN_CHUNKS) {
        atomicMax(state.chunk_grids[which].x, min(index + 1, MAX_GROUPS));
        atomicMax(state.chunk_grids[which].y, index / MAX_GROUPS + 1);
    }
}

// The size of each piece but the last.
uint piece_keys_of(Span bucket)
{
    return divide_up(size_of(bucket), divide_up(size_of(bucket), CAPACITY));
}

// The trial takes random chunks, and always the first, whose seed gives 0.
bool is_tried(Chunk chunk)
{
    return state.has_trial != 0 && random_position(chunk.keys.begin - 1, CHUNKS_PER_TRIAL) == 0;
}

// Lists from 1 to MAX_BUCKET keys, as one chunk if they fit.
void list_in_pieces(Span bucket)
{
    uint piece_keys = piece_keys_of(bucket);

    ROLLED (uint begin = bucket.begin; begin < bucket.end; begin += piece_keys) {
        Chunk piece = Chunk(Span(begin, min(begin + piece_keys, bucket.end)), bucket);

        list_chunk(is_tried(piece) ? TRIAL_CHUNKS : MAIN_CHUNKS, piece);
        if (piece.keys != bucket)
            list_chunk(size_of(bucket) <= 2 * CAPACITY ? HALF_CHUNKS : PIECE_CHUNKS, piece);
    }
}

// Gets this workgroup's chunk, or returns false. A list has room for push.end chunks, so the chunk
// can be read before it is known to exist, which saves a wait.
bool take_chunk(uint which, out Chunk chunk)
{
    chunk = chunk_at(which, min(group_index(), push.end - 1));
    return group_index() < state.chunk_counts[which];
}

// Where a chunk goes once it is sorted.
Arrays destination_of(Chunk chunk)
{
    if (chunk.keys == chunk.bucket)
        return push.buffers.to;
    return push.buffers.spare;
}
