// A workgroup merge-sorts one of the chunks that finish.comp gave up on, and writes it out.
//
// An item is a key's distance from the least key, above the key's index. If the distances need more
// bits than that leaves, the lowest are dropped. They seldom matter, and if they do, the keys are
// sorted again by them.
#version 460
#extension GL_GOOGLE_include_directive : require

#define IN_PLACE

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/chunk.glsl"
#include "block_sort/merge_sort.glsl"
#include "hybrid/chunk_lists.glsl"

const uint INDEX_MASK = (1u << INDEX_BITS) - 1;

shared uint misordered;

uint size;
uint dropped_bits;
uint sources[ROWS]; // for each of the thread's slots, the index that its key came from

Key distance_of(Key key)
{
    return ordinal_of(key) - chunk_low;
}

// Rows past the end repeat the last slot, so that they need no branch.
uint slot_in(uint row)
{
    return min(row * THREADS + opaque(THREAD), size - 1);
}

// Ends in a barrier.
void make_items()
{
    EACH_ROW (row) {
        uint index = index_in(row) - chunk_padding;
        if (in_chunk(row))
            items[index] = Item(distance_of(chunk_keys[row]) >> dropped_bits) << INDEX_BITS | index;
    }
    barrier();
}

// Replaces the sorted items by the keys in their first order, and picks the sorted keys from those.
// Ends in a barrier.
void gather_keys(Arrays from, uint first)
{
    EACH_ROW (row)
        chunk_keys[row] = load_key(from.keys, first + slot_in(row), 0);
    EACH_ROW (row)
        sources[row] = uint(items[slot_in(row)]) & INDEX_MASK;
    barrier();
    EACH_ROW (row)
        items[index_in(row)] = chunk_keys[row];
    barrier();
    EACH_ROW (row)
        chunk_keys[row] = Key(items[sources[row]]);
    barrier_for_buffers();
}

// Leaves the keys' distances in `items`. Ends in a barrier.
bool keys_are_sorted()
{
    bool falls = false;

    EACH_ROW (row)
        items[index_in(row)] = distance_of(chunk_keys[row]);
    barrier();
    EACH_ROW (row)
        falls = falls || items[max(index_in(row), 1) - 1] > distance_of(chunk_keys[row]);
    if (falls)
        atomicOr(misordered, 1);
    barrier();
    return misordered == 0;
}

// The first slot whose key differs from this one only in the dropped bits.
uint first_tie(Key distance)
{
    uint low = 0;
    uint high = size;

    ROLLED (; low < high;) {
        uint middle = (low + high) / 2;
        if (Key(items[middle]) >> dropped_bits < distance >> dropped_bits)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The slot of a key's first tie stands for the bits that were kept. Ends in a barrier.
void make_exact_items()
{
    uint ranks[ROWS];

    trace(TRACE_MERGE_SORT_AGAIN);
    EACH_ROW (row) {
        Key distance = distance_of(chunk_keys[row]);
        ranks[row] = first_tie(distance) << dropped_bits | uint(distance) & (1u << dropped_bits) - 1;
    }
    barrier();
    EACH_ROW (row)
        items[index_in(row)] = Item(ranks[row]) << INDEX_BITS | sources[row];
    barrier();
}

void move_values(Arrays from, Arrays to, uint first)
{
    Value values[ROWS];

    EACH_ROW (row)
        values[row] = load_value(from.values, first + slot_in(row), 0);
    EACH_ROW (row)
        items[index_in(row)] = pack64(values[row]);
    barrier_for_buffers();
    EACH_ROW (row)
        values[row] = unpack32(items[sources[row]]);
    lane_barrier();
    EACH_ROW (row) {
        if (index_in(row) < size)
            store_value(to.values, first + THREAD, row * THREADS, values[row]);
    }
}

void main()
{
    Arrays from = state.bucketed;
    Chunk chunk;
    if (!take_chunk(CROWDED_CHUNKS, chunk))
        return;

    trace(TRACE_MERGE_SORT);
    if (THREAD == 0)
        misordered = 0;
    size = size_of(chunk.keys);
    load_chunk(from, chunk.keys);
    find_range();
    dropped_bits = max(bit_length(chunk_range) + INDEX_BITS, 64) - 64;
    make_items();

    ROLLED (bool is_exact = dropped_bits == 0;; is_exact = true) {
        sort_items(size);
        gather_keys(from, chunk.keys.begin);
        if (KEY_BYTES == 4 || is_exact || keys_are_sorted())
            break;
        make_exact_items();
    }

    Arrays to = destination_of(chunk);
    EACH_ROW (row) {
        if (index_in(row) < size)
            store_key(to.keys, chunk.keys.begin + THREAD, row * THREADS, chunk_keys[row]);
    }
    if (VALUE_WORDS != 0)
        move_values(from, to, chunk.keys.begin);
}
