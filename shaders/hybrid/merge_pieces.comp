// A workgroup moves one sorted piece of a bucket from the spare arrays to its places in the output.
// A key's place is its index, plus the keys of the bucket's other pieces that come before it. Those
// are counted by a binary search, in one piece after another in shared memory.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "hybrid/chunk_lists.glsl"

const uint ROWS = CAPACITY / THREADS;

#define EACH_ROW(row) UNROLLED (uint row = 0; row < ROWS; row++)

shared Key others[CAPACITY];

uint index_in(uint row)
{
    return row * THREADS + THREAD;
}

// Rows past the end repeat the last key, so that they need no branch.
uint position_in(Span piece, uint row)
{
    return min(piece.begin + opaque(THREAD) + row * THREADS, piece.end - 1);
}

// Ends in a barrier.
void load_others(Span piece)
{
    Key keys[ROWS];

    EACH_ROW (row)
        keys[row] = load_key(push.buffers.spare.keys, position_in(piece, row), 0);
    barrier();
    EACH_ROW (row)
        others[index_in(row)] = ordinal_of(keys[row]);
    barrier();
}

// Adds how many of the other piece's keys come before each of the thread's own.
void count_others(uint size, bool win_ties, Key ordinals[ROWS], inout uint places[ROWS])
{
    uint counts[ROWS];

    EACH_ROW (row)
        counts[row] = 0;
    ROLLED (uint open = size + 1; open > 1; open -= open / 2) {
        uint stride = open / 2;
        if (win_ties) {
            EACH_ROW (row)
                counts[row] += others[counts[row] + stride - 1] <= ordinals[row] ? stride : 0;
        } else {
            EACH_ROW (row)
                counts[row] += others[counts[row] + stride - 1] < ordinals[row] ? stride : 0;
        }
    }
    EACH_ROW (row)
        places[row] += counts[row];
}

void move_piece(Span piece, uint places[ROWS])
{
    Key keys[ROWS];
    Value values[ROWS];

    EACH_ROW (row) {
        keys[row] = load_key(push.buffers.spare.keys, position_in(piece, row), 0);
        if (VALUE_WORDS != 0)
            values[row] = load_value(push.buffers.spare.values, position_in(piece, row), 0);
    }
    EACH_ROW (row) {
        if (index_in(row) < size_of(piece)) {
            store_key(push.buffers.to.keys, places[row], 0, keys[row]);
            if (VALUE_WORDS != 0)
                store_value(push.buffers.to.values, places[row], 0, values[row]);
        }
    }
}

void main()
{
    Chunk own;
    if (!take_chunk(PIECE_CHUNKS, own))
        return;

    Key ordinals[ROWS];
    uint places[ROWS];
    uint piece_keys = piece_keys_of(own.bucket);

    trace(TRACE_PIECES);
    EACH_ROW (row) {
        Key key = load_key(push.buffers.spare.keys, position_in(own.keys, row), 0);
        ordinals[row] = ordinal_of(key);
        places[row] = own.bucket.begin + index_in(row);
    }
    ROLLED (uint begin = own.bucket.begin; begin < own.bucket.end; begin += piece_keys) {
        Span piece = Span(begin, min(begin + piece_keys, own.bucket.end));
        if (begin == own.keys.begin)
            continue;
        load_others(piece);
        count_others(size_of(piece), begin < own.keys.begin, ordinals, places);
    }
    move_piece(Span(opaque(own.keys.begin), own.keys.end), places);
}
