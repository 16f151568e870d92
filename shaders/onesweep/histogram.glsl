// Reads the keys once, and counts the values of every digit of the sweep. It also notes whether a
// plain sweep's keys are sorted already, and clears the tile statuses for the first pass.
//
// The PACKED kernel takes the sweeps whose sample says that packing would save passes. It counts
// the packed digits too, and checks that no key differs from the sample in a bit that packing
// drops.
//
// Keys in a client's memory are loaded just once, and the passes get a copy of what was counted.

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "onesweep/lookback.glsl"
#include "hybrid/presorted.glsl"

const uint ROWS = STREAM_KEYS_PER_THREAD;
const uint BLOCK = ROWS * THREADS;
const uint MAX_DIGITS = COARSE ? MAX_COARSE_PASSES(KEY_BYTES, DIGIT_BITS)
                               : (KEY_BITS + DIGIT_BITS - 1) / DIGIT_BITS;

#ifdef PACKED
const bool COUNTS_PACKED = true;
const uint BINS = (2 * MAX_DIGITS - 1) * RADIX < MAX_BINS ? (2 * MAX_DIGITS - 1) * RADIX : MAX_BINS;
#else
const bool COUNTS_PACKED = false;
const uint BINS = MAX_DIGITS * RADIX;
#endif

layout(buffer_reference, buffer_reference_align = KEY_BYTES) volatile buffer ClientKeys {
    Key at[];
};

shared uint counts[BINS];
shared uint disordered;
shared uint odd_floats;

uint64_t from;
uint64_t copy; // where the passes expect the keys
Map map;
uint first_shift;
uint digit_count;
uint packed_digit_count;
bool saw_disorder = COARSE;
bool saw_odd_float = false;

void clear_statuses(uint count)
{
    for (uint tile = group_index(); tile < divide_up(count, TILE); tile += push.strips) {
        for (uint digit = THREAD; digit < RADIX; digit += THREADS)
            statuses_of(0, tile).at[digit] = STATUS_EMPTY;
    }
}

#ifdef PACKED
#include "onesweep/packing.glsl"

SampledBits sampled;
Key differing = 0; // from the sample's example

void count_packed_digits(Key ordinal)
{
    Key digits = pack_ordinal(ordinal);

    UNROLLED (uint i = 0; i < MAX_DIGITS - 1; i++) {
        if (i < packed_digit_count)
            atomicAdd(counts[(digit_count + i) * RADIX + digit_of(digits, i * DIGIT_BITS)], 1);
    }
    differing |= ordinal ^ Key(sampled.example);
}
#endif

void count_key(Key key)
{
    Key digits = radix_of(key, map) >> first_shift;

    UNROLLED (uint i = 0; i < MAX_DIGITS; i++) {
        if (i < digit_count)
            atomicAdd(counts[i * RADIX + digit_of(digits, i * DIGIT_BITS)], 1);
    }
    if (VALUE_WORDS == 0)
        saw_odd_float = saw_odd_float || is_odd_float(key);
#ifdef PACKED
    count_packed_digits(ordinal_of(key));
#endif
}

void check_order(uint position, Key key)
{
    if (ordinal_of(load_key(from, max(position, 1) - 1, 0)) > ordinal_of(key))
        saw_disorder = true;
}

void load_block(uint first, out Key keys[ROWS])
{
    if (copy == from) {
        UNROLLED (uint row = 0; row < ROWS; row++)
            keys[row] = load_key(from, first + THREAD, row * THREADS);
        return;
    }
    UNROLLED (uint row = 0; row < ROWS; row++)
        keys[row] = ClientKeys(key_address(from, first + THREAD)).at[row * THREADS];
    UNROLLED (uint row = 0; row < ROWS; row++)
        store_key(copy, first + THREAD, row * THREADS, keys[row]);
}

void count_whole_block(uint first)
{
    Key keys[ROWS];

    load_block(first, keys);
    UNROLLED (uint row = 0; row < ROWS; row++)
        count_key(keys[row]);

    // Unsorted keys show it in the first block, and pay nothing more.
    if (!COARSE && !saw_disorder) {
        UNROLLED (uint row = 0; row < ROWS; row++)
            check_order(first + row * THREADS + THREAD, keys[row]);
    }
    saw_disorder = subgroupBallot(saw_disorder) != uvec4(0);
}

void count_last_block(uint first, uint end)
{
    ROLLED (uint position = first + THREAD; position < end; position += THREADS) {
        Key key = ClientKeys(key_address(from, position)).at[0];
        if (copy != from)
            store_key(copy, position, 0, key);
        count_key(key);
        check_order(position, key);
    }
}

void add_to_sweep()
{
    if (saw_disorder)
        atomicOr(disordered, 1);
    if (saw_odd_float)
        atomicOr(odd_floats, 1);
#ifdef PACKED
    if ((differing & ~Key(sampled.differing)) != 0)
        atomicOr(sweep.packing.is_refuted, 1);
#endif
    barrier();

    for (uint i = THREAD; i < (digit_count + packed_digit_count) * RADIX; i += THREADS) {
        if (counts[i] != 0)
            atomicAdd(sweep.bins[i], counts[i]);
    }
    if (THREAD == 0) {
        atomicOr(sweep.disordered, disordered);
        atomicOr(sweep.odd_floats, odd_floats);
    }
}

void main()
{
    uint count = sweep.count;
    packed_digit_count = sweep.packing.digit_count;
    if (count == 0 || sweep.digit_count == 0 || (COARSE && is_presorted(state.steps)) ||
        (packed_digit_count != 0) != COUNTS_PACKED)
        return;

#ifdef PACKED
    sampled = sweep.packing.sampled;
    load_packing();
#endif
    from = sweep.counted_keys;
    copy = sweep.buffers.from.keys;
    map = state.map;
    first_shift = sweep.first_shift;
    digit_count = sweep.digit_count;

    clear_statuses(count);
    for (uint i = THREAD; i < BINS; i += THREADS)
        counts[i] = 0;
    if (THREAD == 0) {
        disordered = 0;
        odd_floats = 0;
    }
    barrier();

    uint blocks = divide_up(count, BLOCK);
    ROLLED (uint block = group_index(); block < blocks; block += push.strips) {
        uint first = block * BLOCK;
        if (count - first >= BLOCK)
            count_whole_block(first);
        else
            count_last_block(first, count);
    }
    add_to_sweep();
}
