// Sorts a chunk of up to CAPACITY keys, stably, within one workgroup.
//
// The keys stay in their threads' registers while their ranks are worked out. The quick way spreads
// them over twice as many bins as there are keys, and compares the few that share a bin. Where keys
// clump, a radix sort of their indices takes over.
//
// Shared memory: `stage` has two areas, of items and of bins or counters, and finally holds the
// sorted keys across both.

const uint ROWS = CAPACITY / THREADS;
const uint LOCAL_COUNTERS = SUBGROUPS << LOCAL_DIGIT_BITS;

shared uint stage[CAPACITY + (CAPACITY > LOCAL_COUNTERS ? CAPACITY : LOCAL_COUNTERS)];
shared uint extremes[2 * KEY_WORDS * SUBGROUPS];
shared uint setbacks;

#define STAGED CAPACITY
#define RANK_BITS LOCAL_DIGIT_BITS
#define FIRST_COUNTER CAPACITY

#include "scan.glsl"
#include "rank.glsl"
#include "stage.glsl"

// A word of the bin area serves two bins: a byte for each one's count, then the first one's start.
const uint BIN_WORDS = CAPACITY;
const uint BINS = 2 * BIN_WORDS;

// Comparing within a bin is quadratic, and beyond this a radix sort is quicker.
const uint MAX_BIN_SIZE = 32;

// An item in a bin is the key's fraction of that bin, above its index in the chunk.
const uint INDEX_MASK = CAPACITY > 4096 ? 8191 : CAPACITY > 1024 ? 4095 : 1023;

const uint SETBACK_CLUMPED = 1;
const uint SETBACK_MISORDERED = 2;

uint chunk_size;
Key chunk_keys[ROWS];
uint chunk_ranks[ROWS];

uint index_in(uint row)
{
    return row * THREADS + THREAD;
}

#define EACH_ROW(row) UNROLLED (uint row = 0; row < ROWS; row++) if (index_in(row) < chunk_size)

Key subgroup_min(Key key)
{
#if KEY_BYTES == 8
    uint high = subgroupMin(top_word(key));
    return pack64(uvec2(subgroupMin(top_word(key) == high ? uint(key) : ~0u), high));
#else
    return subgroupMin(key);
#endif
}

void share_min(uint which, Key key)
{
    Key least = subgroup_min(key);
    if (LANE == 0) {
        UNROLLED (uint word = 0; word < KEY_WORDS; word++)
            extremes[(which * KEY_WORDS + word) * SUBGROUPS + SUBGROUP] = uint(least >> 32 * word);
    }
}

Key shared_min(uint which)
{
    Key least = ALL_ONES;
    UNROLLED (uint first = 0; first < SUBGROUPS; first += LANES) {
        uint subgroup = min(first + LANE, SUBGROUPS - 1);
        Key key = 0;
        UNROLLED (uint word = 0; word < KEY_WORDS; word++)
            key |= Key(extremes[(which * KEY_WORDS + word) * SUBGROUPS + subgroup]) << 32 * word;
        least = min(least, key);
    }
    return subgroup_min(least);
}

// The least order in the chunk, and the distance to the greatest. Holds one barrier.
void find_range(out Key low, out Key range)
{
    Key least = ALL_ONES;
    Key greatest = 0;
    EACH_ROW (row) {
        least = min(least, order_of(chunk_keys[row]));
        greatest = max(greatest, order_of(chunk_keys[row]));
    }
    share_min(0, least);
    share_min(1, ~greatest);
    barrier();
    low = shared_min(0);
    range = ~shared_min(1) - low;
}

void clear_bins()
{
    UNROLLED (uint row = 0; row < ROWS; row++)
        stage[CAPACITY + index_in(row)] = 0;
    if (THREAD == 0)
        setbacks = 0;
}

// Gives each word its start. An odd ROWS keeps the threads in different banks. Ends in a barrier.
void scan_bins()
{
    uint first = CAPACITY + THREAD * ROWS;
    uint words[ROWS];
    uint sum = 0;

    UNROLLED (uint i = 0; i < ROWS; i++) {
        words[i] = stage[first + i];
        sum += (words[i] & 0xff) + (words[i] >> 8);
    }
    uint start = sum_before(sum);
    UNROLLED (uint i = 0; i < ROWS; i++) {
        stage[first + i] = words[i] | start << 16;
        start += (words[i] & 0xff) + (words[i] >> 8);
    }
    barrier();
}

// Ranks by the leading 32 bits of each key's distance from `low`, then by index. False if the keys
// clump. Ends in a barrier.
bool rank_by_bins(Key low, Key range)
{
    // The scale is at least BINS, so keys that differ in those 32 bits get different items.
    uint shift = KEY_BITS - bit_length(range | 1);
    uint scale = (BINS << 16) / ((top_word((range | 1) << shift) >> 16) + 1);
    uint items[ROWS];
    uint notes[ROWS];

    // A note is first the key's bin above its turn there.
    uint last_turn = 0;
    EACH_ROW (row) {
        uint bin, fraction;
        umulExtended(top_word((order_of(chunk_keys[row]) - low) << shift), scale, bin, fraction);
        uint byte_shift = bin % 2 * 8;
        uint turn = atomicAdd(stage[CAPACITY + bin / 2], 1u << byte_shift) >> byte_shift & 0xff;
        items[row] = (fraction & ~INDEX_MASK) | index_in(row);
        notes[row] = bin << 8 | turn;
        last_turn = max(last_turn, turn);
    }
    if (last_turn >= MAX_BIN_SIZE)
        atomicOr(setbacks, SETBACK_CLUMPED);
    barrier();
    if ((setbacks & SETBACK_CLUMPED) != 0)
        return false;
    scan_bins();

    // Now it becomes the bin's start, its size and the turn.
    EACH_ROW (row) {
        uint word = stage[CAPACITY + (notes[row] >> 9)];
        bool second = (notes[row] & 0x100) != 0;
        uint start = (word >> 16) + (second ? word & 0xff : 0);
        uint size = (second ? word >> 8 : word) & 0xff;
        uint turn = notes[row] & 0xff;
        if (size > 1)
            stage[start + turn] = items[row];
        notes[row] = start << 16 | size << 8 | turn;
    }
    barrier();

    EACH_ROW (row) {
        uint start = notes[row] >> 16;
        uint size = notes[row] >> 8 & 0xff;
        uint turn = notes[row] & 0xff;
        uint rank = start;
        if ((X & 64) != 0) {
            if (size > 1) {
                ROLLED (uint i = 0; i < size; i++)
                    rank += uint(stage[start + i] < items[row]);
            }
        } else {
            const uint N = (X & 128) != 0 ? 3 : 4;
            UNROLLED (uint i = 0; i < N; i++) {
                uint other = size > max(i, 1) ? stage[start + i] : ~0u;
                rank += uint(other < items[row]);
            }
            ROLLED (uint i = N; i < size; i++)
                rank += uint(stage[start + i] < items[row]);
        }
        chunk_ranks[row] = rank;
    }
    barrier();
    return true;
}

// Items are ranked a subgroup's run at a time, as rank.glsl needs.
uint item_slot(uint row)
{
    return (SUBGROUP * ROWS + row) * LANES + LANE;
}

// One stable pass over the items. Ends in a barrier.
void sort_items(inout uint items[ROWS], uint shift)
{
    uint totals[OWNED_DIGITS];

    clear_counters();
    UNROLLED (uint row = 0; row < ROWS; row++)
        chunk_ranks[row] = rank_in_order(items[row] >> shift & (RANK_RADIX - 1));
    barrier();
    total_counters(totals);
    start_counters(totals);
    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint start = stage[counter_of(SUBGROUP, items[row] >> shift & (RANK_RADIX - 1))];
        stage[start + chunk_ranks[row]] = items[row];
    }
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        items[row] = stage[item_slot(row)];
    barrier();
}

// Gives each item the next 16 bits of its key, above its index. Ends in a barrier.
void refill_items(inout uint items[ROWS], Key low, uint shift)
{
    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint bits = uint((order_of(chunk_keys[row]) - low) >> shift);
        stage[index_in(row)] = (index_in(row) < chunk_size ? bits : ~0u) << 16 | index_in(row);
    }
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        items[row] = stage[items[row] & 0xffff];
    barrier();
}

// Right for any keys, and as slow as their range is wide. Ends in a barrier.
void rank_by_digits(Key low, Key range)
{
    uint items[ROWS];
    UNROLLED (uint row = 0; row < ROWS; row++)
        items[row] = item_slot(row);

    ROLLED (uint shift = 0; shift < bit_length(range); shift += LOCAL_DIGIT_BITS) {
        if (shift % 16 == 0)
            refill_items(items, low, shift);
        sort_items(items, 16 + shift % 16);
    }

    UNROLLED (uint row = 0; row < ROWS; row++)
        stage[items[row] & 0xffff] = item_slot(row);
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        chunk_ranks[row] = stage[index_in(row)];
    barrier();
}

// Ends in a barrier.
void stage_chunk()
{
    EACH_ROW (row)
        stage_key(chunk_ranks[row], chunk_keys[row]);
    barrier();
}

// Equal keys are in order of index either way, so ordered keys prove the ranks. Ends in a barrier.
bool staged_in_order()
{
    bool misordered = false;
    EACH_ROW (row) {
        uint slot = index_in(row);
        if (order_of(staged_key(max(slot, 1) - 1)) > order_of(staged_key(slot)))
            misordered = true;
    }
    if (misordered)
        atomicOr(setbacks, SETBACK_MISORDERED);
    barrier();
    return (setbacks & SETBACK_MISORDERED) == 0;
}

// Sorts the first chunk_size of chunk_keys into the stage, and leaves each one's slot in
// chunk_ranks. Ends in a barrier.
void sort_chunk()
{
    Key low, range;

    clear_bins();
    find_range(low, range);
    if (rank_by_bins(low, range)) {
        stage_chunk();
        if (KEY_BYTES == 4 || bit_length(range) <= 32 || staged_in_order())
            return;
    }
    rank_by_digits(low, range);
    stage_chunk();
}
