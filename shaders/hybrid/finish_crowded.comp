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
uint source_mask = opaque(0xffff); // made anew for each use, or the sources would stay unpacked
uint packed_sources[(ROWS + 1) / 2]; // for each of the thread's slots, the index of its key

void keep_source(uint row, uint index)
{
    packed_sources[row / 2] = row % 2 == 0 ? index : packed_sources[row / 2] + (index << 16);
}

uint source_of(uint row)
{
    return packed_sources[row / 2] >> row % 2 * 16 & source_mask;
}

Key distance_of(Key key)
{
    return ordinal_of(key) - chunk_low;
}

bool is_filled(uint row)
{
    return int(row * THREADS) < int(size - THREAD);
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
    size = opaque(size);
    EACH_ROW (row)
        chunk_keys[row] = is_filled(row) ? load_key(from.keys, first + THREAD, row * THREADS) : 0;
    EACH_ROW (row)
        keep_source(row, is_filled(row) ? uint(items[index_in(row)]) & INDEX_MASK : 0);
    barrier();
    EACH_ROW (row)
        items[index_in(row)] = chunk_keys[row];
    barrier();
    EACH_ROW (row)
        chunk_keys[row] = Key(items[source_of(row)]);
    barrier_for_buffers();
}

// Leaves the keys' distances in `items`. Ends in a barrier.
bool keys_are_sorted()
{
    forget_ordinals();
    EACH_ROW (row)
        items[index_in(row)] = distance_of(chunk_keys[row]);
    barrier();

    bool falls = false;
    ROLLED (uint slot = THREAD + 1; slot < size; slot += THREADS)
        falls = falls || items[slot - 1] > items[slot];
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
        Key distance = Key(items[index_in(row)]);
        uint low_bits = uint(distance) & ((1u << dropped_bits) - 1);
        ranks[row] = (first_tie(distance) << dropped_bits) + low_bits;
    }
    barrier();
    source_mask = opaque(source_mask);
    EACH_ROW (row)
        items[index_in(row)] = Item(ranks[row]) << INDEX_BITS | source_of(row);
    barrier();
}

void store_keys(Arrays to, uint first)
{
    size = opaque(size);
    EACH_ROW (row) {
        if (is_filled(row))
            store_key(to.keys, first + THREAD, row * THREADS, chunk_keys[row]);
    }
}

void move_values(Arrays from, Arrays to, uint first)
{
    Value values[ROWS];

    EACH_ROW (row) {
        values[row] = Value(0);
        if (is_filled(row))
            values[row] = load_value(from.values, first + THREAD, row * THREADS);
    }
    EACH_ROW (row)
        items[index_in(row)] = pack64(values[row]);
    barrier_for_buffers();
    source_mask = opaque(source_mask);
    EACH_ROW (row)
        values[row] = unpack32(items[source_of(row)]);
    lane_barrier();
    EACH_ROW (row) {
        if (is_filled(row))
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
    forget_ordinals();
    make_items();
    sort_items(size);
    gather_keys(from, chunk.keys.begin);
    if (KEY_BYTES == 8 && dropped_bits != 0 && !keys_are_sorted()) {
        make_exact_items();
        sort_items(size);
        gather_keys(from, chunk.keys.begin);
    }

    store_keys(destination_of(chunk), chunk.keys.begin);
    if (VALUE_WORDS != 0)
        move_values(from, destination_of(chunk), chunk.keys.begin);
}
