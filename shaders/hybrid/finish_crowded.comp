// A workgroup merge-sorts one of the chunks that finish.comp gave up on or never tried, and writes
// it out.
//
// An item is a key's distance from the least key, above the key's index. If the distances need more
// bits than that leaves, the lowest are dropped. They seldom matter, and if they do, the keys are
// sorted again by them.
//
// Keys are loaded again when they are needed, since registers limit the speed.
#version 460
#extension GL_GOOGLE_include_directive : require

#define IN_PLACE
#define BITONIC_MERGES

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/chunk.glsl"
#include "block_sort/merge_sort.glsl"
#include "hybrid/chunk_lists.glsl"

const uint INDEX_MASK = (1u << INDEX_BITS) - 1;

#define EACH_SLOT(slot) ROLLED (uint slot = THREAD; slot < size; slot += THREADS)

shared uint misordered;

Arrays from;
uint first;
uint size;
uint dropped_bits;
uint packed_sources[(ROWS + 1) / 2]; // for each of the thread's slots, the index of its key

bool is_filled(uint row)
{
    return int(row * THREADS) < int(size - THREAD);
}

// Ends in a barrier.
void make_items()
{
    load_chunk(from, Span(first, first + size));
    find_range();
    forget_ordinals();
    dropped_bits = max(bit_length(chunk_range) + INDEX_BITS, 64) - 64;
    EACH_ROW (row) {
        uint index = index_in(row) - chunk_padding;
        Key distance = ordinal_of(chunk_keys[row]) - chunk_low;
        if (in_chunk(row))
            items[index] = Item(distance >> dropped_bits) << INDEX_BITS | index;
    }
    barrier_for_buffers();
}

uint dropped_from(Item item)
{
    Key key = load_key(from.keys, first + (uint(item) & INDEX_MASK), 0);
    return uint(ordinal_of(key) - chunk_low) & ((1u << dropped_bits) - 1);
}

// Ends in a barrier.
bool dropped_bits_matter()
{
    EACH_SLOT (slot) {
        Item before = items[max(slot, 1) - 1];
        Item own = items[slot];
        if ((before ^ own) <= INDEX_MASK && dropped_from(before) > dropped_from(own))
            atomicOr(misordered, 1);
    }
    barrier();
    return misordered != 0;
}

// The first slot whose item differs from this one only in its index.
uint first_tie(Item item, uint slot)
{
    uint low = 0;
    uint high = slot;

    ROLLED (; low < high;) {
        uint middle = (low + high) / 2;
        if (items[middle] < (item & ~Item(INDEX_MASK)))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The slot of an item's first tie stands for the bits that were kept, which makes room for the
// others. A row is rewritten only after the rows whose searches read it. Ends in a barrier.
void make_exact_items()
{
    trace(TRACE_MERGE_SORT_AGAIN);
    ROLLED (uint row = ROWS; row-- > 0;) {
        uint slot = min(index_in(row), size - 1);
        Item item = items[slot];
        uint rank = (first_tie(item, slot) << dropped_bits) + dropped_from(item);

        barrier();
        if (index_in(row) < size)
            items[slot] = Item(rank) << INDEX_BITS | (item & INDEX_MASK);
    }
    barrier();
}

void keep_sources()
{
    EACH_ROW (row) {
        uint index = is_filled(row) ? uint(items[index_in(row)]) & INDEX_MASK : 0;
        packed_sources[row / 2] = row % 2 == 0 ? index : packed_sources[row / 2] + (index << 16);
    }
}

// The mask must be made anew for each use, or else the compiler keeps the sources unpacked.
Item sorted_item(uint row, uint mask)
{
    return items[packed_sources[row / 2] >> row % 2 * 16 & mask];
}

// An integer whose bits all count can be had from its item, if that kept them all.
void store_keys_from_items(Arrays to)
{
    EACH_ROW (row) {
        Key key = (Key(items[index_in(row)] >> INDEX_BITS) + chunk_low) ^ flip;
        if (is_filled(row))
            store_key(to.keys, first + THREAD, row * THREADS, key);
    }
}

// Rows past the end repeat the last element, since a branch around each load would serialize them.
uint position_of(uint row)
{
    return first + min(index_in(row), size - 1);
}

void load_values(out Value values[ROWS])
{
    if (from.values == 0) {
        EACH_ROW (row)
            values[row] = index_value(first + index_in(row));
    } else {
        EACH_ROW (row)
            values[row] = load_value(from.values, position_of(row), 0);
    }
}

// Both of these put the chunk in `items` in its first order, and pick each slot's element from
// there.
void move_keys(Arrays to)
{
    size = opaque(size);
    EACH_ROW (row)
        chunk_keys[row] = load_key(from.keys, position_of(row), 0);
    barrier();
    EACH_ROW (row)
        items[index_in(row)] = chunk_keys[row];
    barrier_for_buffers();

    uint mask = opaque(0xffff);
    EACH_ROW (row) {
        Key key = Key(sorted_item(row, mask));
        if (is_filled(row))
            store_key(to.keys, first + THREAD, row * THREADS, key);
    }
}

void move_values(Arrays to)
{
    Value values[ROWS];

    // This changes nothing. With opaque()'s own mask, the keys' positions would stay in registers.
    size &= push.all_ones >> 15;
    load_values(values);
    barrier();
    EACH_ROW (row)
        items[index_in(row)] = pack64(values[row]);
    barrier_for_buffers();

    uint mask = push.all_ones >> 16;
    EACH_ROW (row) {
        Value value = unpack32(sorted_item(row, mask));
        if (is_filled(row))
            store_value(to.values, first + THREAD, row * THREADS, value);
    }
}

// The chunks that judge_trial.comp passed on come after the listed ones.
Chunk own_chunk(uint index)
{
    uint listed = state.chunk_counts[CROWDED_CHUNKS];
    bool is_listed = index < listed;

    return chunk_at(is_listed ? CROWDED_CHUNKS : MAIN_CHUNKS, is_listed ? index : index - listed);
}

void main()
{
    from = state.bucketed;
    if (group_index() >= state.chunk_counts[CROWDED_CHUNKS] + state.passed_chunks)
        return;

    Chunk chunk = own_chunk(group_index());
    trace(TRACE_MERGE_SORT);
    if (THREAD == 0)
        misordered = 0;
    first = chunk.keys.begin;
    size = size_of(chunk.keys);
    make_items();

    bool items_hold_keys = !FLOAT_KEYS && Key(push.mask) == ALL_ONES && dropped_bits == 0;
    ROLLED (;; dropped_bits = 0) {
        sort_items(size);
        if (dropped_bits == 0 || !dropped_bits_matter())
            break;
        make_exact_items();
    }

    Arrays to = destination_of(own_chunk(opaque(group_index())));
    size = opaque(size);
    keep_sources();
    if (items_hold_keys)
        store_keys_from_items(to);
    else
        move_keys(to);
    if (VALUE_WORDS != 0)
        move_values(to);
}
