// Sorts a chunk of up to CAPACITY keys, stably, within one workgroup, by a counting sort into bins.
//
// The keys stay in their threads' registers while their ranks are worked out. They are mapped
// linearly onto twice as many bins as there are keys, and the few that share a bin are compared. If
// a bin is crowded this gives up, and radix_sort.glsl can sort the chunk instead.
//
// The shared array `exchange` holds the bins, then an item for each key, and finally the sorted
// keys. The including file defines SPANS_ZERO as whether many chunks may have floats of both signs.

const uint LOCAL_COUNTERS = SUBGROUPS << LOCAL_DIGIT_BITS;

shared uint exchange[CAPACITY + (CAPACITY > LOCAL_COUNTERS ? CAPACITY : LOCAL_COUNTERS)];
shared uint sort_flags;
shared uint fullest_bin; // its size, once rank_bins_again() needs it

#define EXCHANGE_SLOTS CAPACITY

#include "block_sort/chunk.glsl"
#include "common/block_exchange.glsl"

// An odd number of bins to a thread avoids bank conflicts.
const uint BINS_PER_THREAD = 2 * ROWS - 1;
const uint BINS = BINS_PER_THREAD * THREADS;

// Comparing within a bin is quadratic, and from this size on another sort is quicker. It is from
// half this size if the bins may have to be ranked again.
const uint CROWDED_BIN = 32;

// Each key is compared with this many items from its bin's start, whatever the bin's size.
const uint FIXED_COMPARISONS = 4;

// An item's fields, from the top: 3 bits of its bin's start, 16 of fraction, 13 of index.
const uint ITEM_START_MASK = 2 * FIXED_COMPARISONS - 1;

const uint FLAG_CROWDED = 1;
const uint FLAG_MISORDERED = 2;

uint chunk_ranks[ROWS];

void clear_bins()
{
    UNROLLED (uint i = 0; i < BINS_PER_THREAD; i++)
        exchange[i * THREADS + THREAD] = 0;
    if (THREAD == 0)
        sort_flags = fullest_bin = 0;
}

// Each padding key has one of the first bins to itself.
uint usable_bins()
{
    return BINS - chunk_padding;
}

// Between floats of both signs, most ordinals are those of tiny numbers that seldom occur. So the
// magnitudes below this one, which is 4,096 times less than the greatest, share fewer bins.
Key tiny_magnitude()
{
    const Key TWELVE_OCTAVES = Key(12) << (KEY_BYTES == 8 ? 52 : 23);
    Key below_zero = SIGN_BIT - chunk_low;

    if (!FLOAT_KEYS || !SPANS_ZERO || chunk_low >= SIGN_BIT || below_zero >= chunk_range)
        return 0;
    return max(max(below_zero, chunk_range - below_zero), TWELVE_OCTAVES) - TWELVE_OCTAVES;
}

// Never falls as the ordinal rises.
Key squeezed(Key ordinal, Key tiny)
{
    if (!FLOAT_KEYS || !SPANS_ZERO)
        return ordinal;

    bool is_negative = ordinal < SIGN_BIT;
    Key lost = min(is_negative ? SIGN_BIT - ordinal : ordinal - SIGN_BIT, tiny);
    lost -= lost >> 8;
    return is_negative ? ordinal + lost : ordinal - lost;
}

// Maps each key to a bin position, a fixed-point number with 16 bits of fraction, and counts the
// keys in each bin. Ends in a barrier.
void count_bins(out uint bin_positions[ROWS])
{
    Key tiny = tiny_magnitude();
    Key low = squeezed(chunk_low, tiny);
    Key range = squeezed(chunk_low + chunk_range, tiny) - low;
    uint shift = KEY_BITS - bit_length(range | 1);
    uint scale = (usable_bins() << 16) / ((top_word((range | 1) << shift) >> 16) + 1) << 16;

    EACH_ROW (row) {
        uint distance = top_word((squeezed(ordinal_of(chunk_keys[row]), tiny) - low) << shift);
        uint bin_position = multiply_high(distance, scale);
        uint padding_position = (chunk_padding - 1 - index_in(row)) << 16; // huge for a real key
        bin_positions[row] = min(bin_position + (chunk_padding << 16), padding_position);
        atomicAdd(exchange[bin_positions[row] >> 16], 1);
    }
    barrier();
}

// Whether keys that differ are sure to have different bin positions.
bool bin_positions_are_exact()
{
    return chunk_range < Key(usable_bins() << 14) && tiny_magnitude() == 0;
}

// Replaces each bin's count by its info: 16 bits for its first slot, 8 for its size, and 8 that
// count the keys placed in it so far. Ends in a barrier.
void scan_bins()
{
    uint first = THREAD * BINS_PER_THREAD;
    uint sum = 0;
    uint any_size = 0;

    UNROLLED (uint i = 0; i < BINS_PER_THREAD; i++) {
        sum += exchange[first + i];
        any_size |= exchange[first + i];
    }
    if (any_size >= (bin_positions_are_exact() ? CROWDED_BIN : CROWDED_BIN / 2))
        atomicOr(sort_flags, FLAG_CROWDED);

    uint start = sum_before(sum) << 16;
    UNROLLED (uint i = 0; i < BINS_PER_THREAD; i++) {
        uint size = exchange[first + i];
        exchange[first + i] = start + (size << 8);
        start += size << 16;
    }
    barrier();
}

uint start_of(uint info)
{
    return info >> 16;
}

uint slot_of(uint info)
{
    return start_of(info) + (info & 0xff);
}

uint bin_size_of(uint info)
{
    return info >> 8 & 0xff;
}

// Writes an item for each key to a slot of its bin. Within a bin, items compare as their keys do:
// by fraction, and then by index. An item's top bits are the low bits of its bin's first slot, so
// that the items of the next few bins compare as later, modulo 2^32. Ends in a barrier.
void place_items(uint bin_positions[ROWS], out uint infos[ROWS], out uint items[ROWS])
{
    uint one = opaque_one();

    EACH_ROW (row)
        infos[row] = atomicAdd(exchange[bin_positions[row] >> opaque(16)], one);
    barrier();
    EACH_ROW (row) {
        uint above_index = (infos[row] & ITEM_START_MASK << 16) | (bin_positions[row] & 0xffff);
        items[row] = (above_index << INDEX_BITS) + opaque(THREAD) + row * THREADS;
        exchange[slot_of(infos[row])] = items[row];
        infos[row] &= opaque(~0xffu);
    }
    if (THREAD < FIXED_COMPARISONS) // for comparisons past the last slot
        exchange[CAPACITY + THREAD] = (CAPACITY + THREAD) << (16 + INDEX_BITS);
    barrier();
}

uint largest_bin(uint infos[ROWS])
{
    uint largest = 0;
    EACH_ROW (row)
        largest = max(largest, bin_size_of(infos[row]));
    return largest;
}

uint comes_before(uint other, uint item)
{
    return (other - item) >> 31;
}

// A key's rank is its bin's start, plus the lesser items there. Ends in a barrier.
void compare_items(inout uint infos[ROWS], uint items[ROWS])
{
    uint size_bits = 0;

    // Keys that are alone in their bin all read slot 0, which causes no bank conflict.
    EACH_ROW (row) {
        bool alone = (infos[row] & 0xfe00) == 0; // a size under 2
        uint start = alone ? ~opaque(~0u) : start_of(infos[row]);
        uint lesser = 0;
        UNROLLED (uint i = 0; i < FIXED_COMPARISONS; i++)
            lesser += comes_before(exchange[start + i], items[row]);
        infos[row] += alone ? 0 : lesser;
        size_bits |= infos[row] + ((FIXED_COMPARISONS - 1) << 8);
        if (row % 3 == 2)
            lane_barrier(); // or else every row's loads would be in registers at once
    }

    // Only a bin of more than FIXED_COMPARISONS keys sets so high a bit.
    if (bin_size_of(size_bits) >= 2 * FIXED_COMPARISONS) {
        uint largest = largest_bin(infos);
        ROLLED (uint i = FIXED_COMPARISONS; i < largest; i++) {
            EACH_ROW (row) {
                if (i < bin_size_of(infos[row]))
                    infos[row] += comes_before(exchange[start_of(infos[row]) + i], items[row]);
            }
        }
    }
    barrier();
}

// Ends in a barrier.
void put_chunk()
{
    EACH_ROW (row)
        put_key(chunk_ranks[row], chunk_keys[row]);
    barrier_for_buffers();
}

// Equal keys were ranked by index, so sorted keys are stably sorted. Ends in a barrier.
bool exchange_is_sorted()
{
    // A thread checks a run of slots, so that it reads most keys only once.
    uint first = THREAD * ROWS;
    Key before = ordinal_of(exchanged_key(max(first, 1) - 1));
    uint misordered = 0;

    EACH_ROW (i) {
        Key ordinal = ordinal_of(exchanged_key(first + i));
        misordered |= uint(before > ordinal) & uint(int(i) > int(chunk_padding - first));
        before = ordinal;
    }
    if (misordered != 0)
        atomicOr(sort_flags, FLAG_MISORDERED);
    barrier();
    return (sort_flags & FLAG_MISORDERED) == 0;
}

// Different keys with one bin position were ranked by index alone, perhaps wrongly. This ranks each
// bin again, by comparing whole keys. Ends in a barrier.
void rank_bins_again(uint infos[ROWS])
{
    trace(TRACE_RANKING_AGAIN);
    EACH_ROW (row)
        chunk_ranks[row] = start_of(infos[row]);
    atomicMax(fullest_bin, largest_bin(infos));
    barrier();

    uint largest = fullest_bin;
    ROLLED (uint i = 0; i < largest; i++) {
        EACH_ROW (row) {
            // The mask is all ones, but it depends on i, so nothing is hoisted out of the loop.
            uint info = infos[row] & (push.all_ones - (i >> 8));
            Key own = ordinal_of(exchanged_key(slot_of(info)));
            Key other = ordinal_of(exchanged_key(min(start_of(info) + i, CAPACITY - 1)));
            bool before = other < own || (other == own && i < (info & 0xff));
            chunk_ranks[row] += uint(before) & uint(i < bin_size_of(info));
            lane_barrier();
        }
    }
    EACH_ROW (row)
        chunk_keys[row] = exchanged_key(slot_of(infos[row]));
    barrier();
}

// Sorts chunk_keys into `exchange`, and leaves each one's slot in chunk_ranks. Returns false if a
// bin is crowded. Ends in a barrier.
bool sort_chunk_by_bins()
{
    uint bin_positions[ROWS];
    uint infos[ROWS];
    uint items[ROWS];

    clear_bins();
    find_range();
    forget_ordinals();
    count_bins(bin_positions);
    scan_bins();
    if ((sort_flags & FLAG_CROWDED) != 0)
        return false;
    place_items(bin_positions, infos, items);
    compare_items(infos, items);
    EACH_ROW (row)
        chunk_ranks[row] = slot_of(infos[row]);
    put_chunk();

    if (!bin_positions_are_exact() && !exchange_is_sorted()) {
        rank_bins_again(infos);
        put_chunk();
    }
    return true;
}
