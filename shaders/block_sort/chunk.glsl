// Holds a chunk of up to CAPACITY keys in the registers of one workgroup, and finds its range.
//
// A short chunk is padded at its start with copies of its first key, which sort ahead of all real
// keys. They go through every step, since a branch around each row would serialize the rows.

#include "common/block_scan.glsl"

const uint ROWS = CAPACITY / THREADS;
const uint INDEX_BITS = 13; // enough for MAX_CAPACITY

shared Key extremes[2 * SUBGROUPS];

uint chunk_padding;
Key chunk_keys[ROWS];
Key chunk_low;   // the least ordinal in the chunk
Key chunk_range; // and the distance to the greatest

uint index_in(uint row)
{
    return row * THREADS + THREAD;
}

bool in_chunk(uint row)
{
    return int(row * THREADS) >= int(chunk_padding - THREAD);
}

#define EACH_ROW(row) UNROLLED (uint row = 0; row < ROWS; row++)

uint position_in(Span chunk, uint row)
{
    return chunk.begin + max(int(opaque(THREAD) - chunk_padding + row * THREADS), 0);
}

void load_chunk(Arrays from, Span chunk)
{
    chunk_padding = CAPACITY - (chunk.end - chunk.begin);
    EACH_ROW (row)
        chunk_keys[row] = load_key(from.keys, position_in(chunk, row), 0);
}

// The least of the even lanes' keys in the even lanes, and likewise in the odd ones.
Key least_by_parity(Key key)
{
    EACH_DOUBLING (distance) {
        if (distance > 1)
            key = min(key, shuffle_key(key, LANE ^ distance));
    }
    return key;
}

// Marks a key that every thread has worked out alike, for tests/shaders/uniformity.py.
Key same_in_all_threads(Key key)
{
    return key;
}

// Sets chunk_low and chunk_range. To find both ends in one reduction, even lanes look for the least
// ordinal, and odd lanes for the least complement of one. Holds one barrier.
void find_range()
{
    Key least = ordinal_of(chunk_keys[0]);
    Key greatest = least;
    EACH_ROW (row) {
        least = min(least, ordinal_of(chunk_keys[row]));
        greatest = max(greatest, ordinal_of(chunk_keys[row]));
    }

    bool odd = LANE % 2 == 1;
    Key extreme = min(odd ? ~greatest : least, shuffle_key(odd ? least : ~greatest, LANE ^ 1));
    extreme = least_by_parity(extreme);
    if (LANE < 2)
        extremes[2 * SUBGROUP + LANE] = extreme;
    barrier();

    UNROLLED (uint first = 0; first < 2 * SUBGROUPS; first += LANES)
        extreme = min(extreme, extremes[(first + LANE) % (2 * SUBGROUPS)]);
    extreme = least_by_parity(extreme);

    Key other = shuffle_key(extreme, LANE ^ 1);
    chunk_low = same_in_all_threads(odd ? other : extreme);
    chunk_range = same_in_all_threads(~(odd ? extreme : other) - chunk_low);
}
