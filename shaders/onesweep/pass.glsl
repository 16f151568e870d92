// One stable radix pass. A workgroup counts the digits of its tile, publishes the counts, sorts the
// tile in shared memory, finds by look-back where each digit value's keys belong, and writes them.
//
// Counting comes before ranking, so that later tiles can look back early, and so that a key goes
// from its register to its slot as soon as it is ranked. Digits and slots are packed several to a
// word, because registers decide how many workgroups run at once, and that decides the speed.
//
// The shared array `exchange` holds the keys and later the values, and after them the counters.

#include "common/kernel.glsl"
#include "common/keys.glsl"

const uint ROWS = TILE / THREADS;
const uint EXCHANGE_WORDS = TILE * (VALUE_WORDS > KEY_WORDS ? VALUE_WORDS : KEY_WORDS);

shared uint exchange[EXCHANGE_WORDS + SUBGROUPS * RADIX];
shared uint offsets[RADIX]; // from a key's slot to its position in the output
shared uint ticket;
shared uint late_tiles; // 1 + the last tile that a look-back gave up on, or 0
shared uint atomic_conflicts; // see choose_ranking()

#define EXCHANGE_SLOTS TILE
#define RANK_BITS DIGIT_BITS
#define FIRST_COUNTER EXCHANGE_WORDS

#include "onesweep/lookback.glsl"
#include "common/block_scan.glsl"
#include "common/block_rank.glsl"
#include "common/block_exchange.glsl"

// radix() is the number whose digits the pass sorts by. As a function, it makes NVIDIA's compiler
// keep the keys in memory.
#ifdef PACKED
#include "onesweep/packing.glsl"
#define DIGITS PACKED_DIGITS
#define radix(key) pack_ordinal(ordinal_of(key))
#else
#define DIGITS OWN_DIGITS
#define radix(key) radix_of(key, map)
#endif

#define pass sweep.passes[DIGITS][push.step]

const uint DIGITS_PER_WORD = 32 / DIGIT_BITS;

const uint MAX_ATOMIC_CONFLICTS = 4 * SUBGROUPS;
const uint NEEDS_STABILITY = 1u << 31;

Map map;
uint shift;
uint tile;
uint packed_digits[(ROWS + DIGITS_PER_WORD - 1) / DIGITS_PER_WORD];

uint digit(Key key)
{
    return digit_of(radix(key), shift);
}

uint offset_of(Key key, uint slot)
{
    return offsets[digit(key)];
}

#define TILE_FROM pass.from
#define TILE_TO pass.to
#define TILE_START (tile * TILE)

#include "common/tile.glsl"

void keep_digit(uint row, uint value)
{
    uint others = row % DIGITS_PER_WORD == 0 ? 0 : packed_digits[row / DIGITS_PER_WORD];
    packed_digits[row / DIGITS_PER_WORD] = others + (value << row % DIGITS_PER_WORD * DIGIT_BITS);
}

// The mask must be opaque(), or else the compiler keeps the digits unpacked.
uint kept_digit(uint row, uint mask)
{
    return packed_digits[row / DIGITS_PER_WORD] >> row % DIGITS_PER_WORD * DIGIT_BITS & mask;
}

// Tiles are handed out by an atomic counter, so every earlier tile belongs to a workgroup that has
// at least started. Returns false if none is left. Ends in a barrier.
bool take_tile()
{
    if (THREAD == 0) {
        ticket = atomicAdd(sweep.tickets[DIGITS][push.step], 1);
        late_tiles = 0;
        if (VALUE_WORDS == 0)
            atomic_conflicts = 0;
    }
    uint count = pass.count;
    map = state.map;
    shift = pass.shift;
#ifdef PACKED
    load_packing();
#endif
    clear_counters();
    barrier();

    tile = ticket;
    tile_size = min(count - tile * TILE, TILE);
    return tile < divide_up(count, TILE);
}

// Ends in a barrier.
void count_keys(Key keys[ROWS])
{
    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint value = digit(keys[row]);
        atomicAdd(exchange[counter_of(SUBGROUP, value)], 1);
        keep_digit(row, value);
    }
    barrier();
}

void publish_counts(uint totals[OWNED_DIGITS])
{
    UNROLLED (uint i = 0; i < OWNED_DIGITS; i++) {
        if (owned_digit(i) < RADIX) {
            publish(tile, owned_digit(i), STATUS_OWN + totals[i]);
            statuses_of(push.step + 1, tile).at[owned_digit(i)] = STATUS_EMPTY;
        }
    }
}

// A subgroup needs no stable ranking if equal keys have the same bits, and its keys all tie in the
// digits of earlier passes. The keys are sorted by those digits, so the first and last rows tell.
// Atomics are slow where many lanes share a digit, so it also counts those that share lane 0's.
void choose_ranking(Key first_row, Key last_row)
{
    Key first = radix(first_row);
    Key last = radix(last_row);
    Key lane_0 = shuffle_key(first, 0);
    uint matches = count_lanes(subgroupBallot(digit_of(first, shift) == digit_of(lane_0, shift)));
    bool tied = ((last ^ lane_0) & Key(pass.settled_mask)) == 0;

    if (!(pass.ties_alike != 0 && tile_size == TILE && tied))
        atomicOr(atomic_conflicts, NEEDS_STABILITY);
    if (LANE == 0)
        atomicAdd(atomic_conflicts, matches);
}

void put_keys_unstably(Key keys[ROWS])
{
    uint mask = opaque(RADIX - 1);
    uint one = opaque_one();

    trace(TRACE_ATOMIC_RANKING);
    EACH_BATCH (first) {
        uint slots[BATCH];
        EACH_IN_BATCH (i, first)
            slots[i] = rank_unstably(kept_digit(first + i, mask), one);
        EACH_IN_BATCH (i, first)
            put_key(slots[i], keys[first + i]);
    }
}

void put_keys_stably(Key keys[ROWS])
{
    uint mask = push.all_ones >> (32 - DIGIT_BITS);

    trace(TRACE_BALLOT_RANKING);
    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint slot = rank_stably(kept_digit(row, mask) & (RADIX - 1));
        put_key(slot, keys[row]);
        keep_slot(row, slot);
    }
}

// Counts the digits of a tile that has published nothing, and moves the look-backs that wait for
// it past it. It uses `offsets` for the counts. Ends in a barrier.
void recount(uint late_tile, inout Lookback lookbacks[OWNED_DIGITS])
{
    trace(TRACE_LATE_TILE);
    barrier();
    for (uint d = THREAD; d < RADIX; d += THREADS)
        offsets[d] = 0;
    if (THREAD == 0)
        late_tiles = 0;
    barrier();

    ROLLED (uint i = THREAD; i < TILE; i += THREADS)
        atomicAdd(offsets[digit(load_key(pass.from.keys, late_tile * TILE, i))], 1);
    barrier();

    UNROLLED (uint i = 0; i < OWNED_DIGITS; i++) {
        if (owned_digit(i) < RADIX && lookbacks[i].tiles_left == late_tile + 1)
            lookbacks[i] = Lookback(late_tile, lookbacks[i].sum + offsets[owned_digit(i)]);
    }
    barrier();
}

// Fills in `offsets`, and publishes this tile's inclusive counts. Ends in a barrier.
void find_offsets(uint totals[OWNED_DIGITS], uint first_slot)
{
    Lookback lookbacks[OWNED_DIGITS];
    UNROLLED (uint i = 0; i < OWNED_DIGITS; i++)
        lookbacks[i] = Lookback(tile, 0);

    ROLLED (;;) {
        uint slot = first_slot;
        UNROLLED (uint i = 0; i < OWNED_DIGITS; i++) {
            uint d = owned_digit(i);
            if (d < RADIX) {
                uint digit_start = sweep.bins[pass.first_bin + d];
                look_back(lookbacks[i], d, tile);
                if (lookbacks[i].tiles_left == 0)
                    publish(tile, d, STATUS_INCLUSIVE + lookbacks[i].sum + totals[i]);
                else
                    atomicMax(late_tiles, lookbacks[i].tiles_left);
                offsets[d] = digit_start + lookbacks[i].sum - slot;
                slot += totals[i];
            }
        }
        barrier();
        if (late_tiles == 0)
            break;
        recount(late_tiles - 1, lookbacks);
    }
}

void main()
{
    Key keys[ROWS];
    uint totals[OWNED_DIGITS];
    uint positions[ROWS];

    if (!take_tile())
        return;
    load_keys(keys);
    count_keys(keys);
    total_counters(totals);
    publish_counts(totals);
    if (VALUE_WORDS == 0)
        choose_ranking(keys[0], keys[ROWS - 1]);
    uint first_slot = start_counters(totals);

    // All subgroups rank in the same way, since the stable way holds barriers.
    if (VALUE_WORDS == 0 && known_uniform(atomic_conflicts <= MAX_ATOMIC_CONFLICTS))
        put_keys_unstably(keys);
    else
        put_keys_stably(keys);
    find_offsets(totals, first_slot);
    store_keys(positions);
    if (VALUE_WORDS != 0)
        move_values(positions);
}
