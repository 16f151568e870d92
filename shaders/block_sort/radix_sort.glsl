// A block radix sort, for the chunks that bin_sort.glsl gives up on. It works for any keys.
//
// It sorts items, not keys. An item is two digits of a key above that key's index, so a pass moves
// only one word for each key. The digits are those of the key's distance from a base, and leave out
// the bits that all the chunk's keys share, wherever they lie.

#define RANK_BITS LOCAL_DIGIT_BITS
#define FIRST_COUNTER CAPACITY

#include "common/block_rank.glsl"
#include "common/varying_bits.glsl"

// Each subgroup takes consecutive items, as common/block_rank.glsl needs.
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
        atomicAdd(exchange[counter_of(SUBGROUP, items[row] >> shift & (RANK_RADIX - 1))], 1);
    barrier();
    total_counters(totals);
    start_counters(totals);
    shift = opaque(shift);
    UNROLLED (uint row = 0; row < ROWS; row++)
        exchange[rank_stably(items[row] >> shift & (RANK_RADIX - 1))] = items[row];
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        items[row] = exchange[item_slot(row)];
    barrier();
}

// The bits in which any two of the chunk's ordinals differ. Holds two barriers.
Key find_varying_bits()
{
    Key differing = 0;

    clear_varying_bits();
    barrier();
    forget_ordinals();
    EACH_ROW (row)
        differing |= ordinal_of(chunk_keys[row]) ^ chunk_low;
    return varying_in_any(differing);
}

// The highest bit that is set, and all below it.
Key filled_below(Key bits)
{
    return bits == 0 ? 0 : ALL_ONES >> (KEY_BITS - bit_length(bits));
}

// Returns the bits of the distances that need sorting. Subtracting the least ordinal clears the
// high ones, but its borrows would make shared bits vary. So the base has zeros below the highest
// of those.
Key choose_base(out Key base)
{
    Key differing = find_varying_bits();
    Key untouched = filled_below(~differing & filled_below(chunk_range));

    base = chunk_low & ~untouched;
    return (differing & untouched) | (filled_below(chunk_low + chunk_range - base) & ~untouched);
}

// Takes the digit that starts at the lowest of these bits out of them, and returns its shift.
uint take_digit(inout Key bits)
{
    uint shift = max(bit_length(lowest_bit(bits)), 1) - 1;

    bits &= ~(Key(RANK_RADIX - 1) << shift);
    return shift;
}

// Gives each item two digits of its key, above its index. Ends in a barrier.
void refill_items(inout uint items[ROWS], Key base, uint low_shift, uint high_shift)
{
    forget_ordinals();
    chunk_padding = opaque(chunk_padding);
    UNROLLED (uint row = 0; row < ROWS; row++) {
        Key distance = ordinal_of(chunk_keys[row]) - base;
        uint digits = bitfieldInsert(uint(distance >> low_shift), uint(distance >> high_shift),
                                     int(LOCAL_DIGIT_BITS), int(LOCAL_DIGIT_BITS));
        exchange[index_in(row)] = in_chunk(row) ? digits : 0;
    }
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        items[row] = bitfieldInsert(items[row], exchange[items[row] & 0xffff], 16, 16);
    barrier();
}

// Sorts chunk_keys into `exchange`, and leaves each one's slot in chunk_ranks. Needs find_range().
// Ends in a barrier.
void sort_chunk_by_digits()
{
    uint items[ROWS];
    Key base;
    Key unsorted = choose_base(base);

    trace(TRACE_BLOCK_RADIX_SORT);
    UNROLLED (uint row = 0; row < ROWS; row++)
        items[row] = item_slot(row);

    ROLLED (uint pass = 0; known_uniform(unsorted != 0); pass++) {
        uint shift = take_digit(unsorted);
        Key later = unsorted;

        if (pass % 2 == 0)
            refill_items(items, base, shift, take_digit(later));
        sort_items(items, 16 + pass % 2 * LOCAL_DIGIT_BITS);
    }

    UNROLLED (uint row = 0; row < ROWS; row++)
        exchange[items[row] & 0xffff] = item_slot(row);
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        chunk_ranks[row] = exchange[index_in(row)];
    barrier();
    put_chunk();
}

// Like sort_chunk_by_bins(), but never fails.
void sort_chunk()
{
    if (known_uniform(!sort_chunk_by_bins()))
        sort_chunk_by_digits();
}
