// One stable radix pass. A workgroup takes a tile, puts it in order in shared memory, learns from
// the chain where each digit's run belongs, and writes the runs out.
//
// Shared memory: `stage` holds the ranking counters, then the keys, then the values.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"

const uint ROWS = TILE / THREADS;
const bool JOINT = (X & 8) != 0 && VALUE_WORDS != 0;
const uint STAGE_WORDS = TILE * (JOINT ? KEY_WORDS + VALUE_WORDS : VALUE_WORDS > KEY_WORDS ? VALUE_WORDS : KEY_WORDS);
const uint VALUE_SLOT = JOINT ? TILE * KEY_WORDS : 0;

shared uint stage[STAGE_WORDS + SUBGROUPS * RADIX];
shared uint offsets[RADIX]; // from a staged key's slot to its position in the output
shared uint ticket;
shared uint late_tiles; // 1 + the last tile that a walk gave up on, or 0

#define STAGED TILE
#define RANK_BITS DIGIT_BITS
#define FIRST_COUNTER STAGE_WORDS

#include "chain.glsl"
#include "scan.glsl"
#include "rank.glsl"
#include "stage.glsl"

#define pass sweep.passes[push.step]

Map map;
uint shift;
uint tile;
uint tile_size;

uint digit(Key key)
{
    return digit_of(radix_of(key, map), shift);
}

// A subgroup takes ROWS consecutive rows of the tile. This is the lane's place in the first.
uint first_index()
{
    return SUBGROUP * LANES * ROWS + LANE;
}

// Tiles go by ticket, so every earlier tile belongs to a workgroup that has at least started.
// Ends in a barrier.
bool take_tile()
{
    if (THREAD == 0) {
        ticket = atomicAdd(sweep.tickets[push.step], 1);
        late_tiles = 0;
    }
    uint count = sweep.count;
    map = state.map;
    shift = pass.shift;
    clear_counters();
    barrier();

    tile = ticket;
    tile_size = min(count - tile * TILE, TILE);
    return tile < divide_up(count, TILE);
}

// Padding ranks behind every real key, and only the last tile has any, so no other tile sees it.
void load_keys(out Key keys[ROWS])
{
    uint64_t from = pass.from.keys;
    uint position = tile * TILE + first_index();

    if (tile_size == TILE) {
        UNROLLED (uint row = 0; row < ROWS; row++)
            keys[row] = load_key(from, position, row * LANES);
    } else {
        UNROLLED (uint row = 0; row < ROWS; row++) {
            bool real = int(row * LANES) < int(tile_size - first_index());
            keys[row] = real ? load_key(from, position, row * LANES) : last_key();
        }
    }
}

void load_values(out Value values[ROWS])
{
    uint64_t from = pass.from.values;
    uint position = tile * TILE + first_index();

    if (from == 0) {
        UNROLLED (uint row = 0; row < ROWS; row++)
            values[row] = Value(position + row * LANES, 0);
    } else if (tile_size == TILE) {
        UNROLLED (uint row = 0; row < ROWS; row++)
            values[row] = load_value(from, position, row * LANES);
    } else {
        UNROLLED (uint row = 0; row < ROWS; row++) {
            bool real = int(row * LANES) < int(tile_size - first_index());
            values[row] = real ? load_value(from, position, row * LANES) : Value(0);
        }
    }
}

// Whether the subgroup may rank its keys in any order, and would gain by it. It may if ties are
// alike and earlier passes left its keys tied; they are in order, so its two ends tell.
bool order_is_free(Key first_row, Key last_row)
{
    if (VALUE_WORDS != 0 && (X & 16) == 0)
        return false;

    Key settled = Key(pass.settled_mask);
    Key first = radix_of(first_row, map);
    Key last = radix_of(last_row, map);
    Key corner = Key(subgroupBroadcastFirst(uint(first)));
#if KEY_BYTES == 8
    corner |= Key(subgroupBroadcastFirst(top_word(first))) << 32;
#endif
    uint clashes = count_lanes(subgroupBallot(digit_of(first, shift) == digit_of(corner, shift)));
    return subgroupAll(pass.ties_alike != 0 && tile_size == TILE && clashes <= 4 &&
                       ((last ^ corner) & settled) == 0);
}

void count_keys(Key keys[ROWS])
{
    UNROLLED (uint row = 0; row < ROWS; row++)
        atomicAdd(stage[counter_of(SUBGROUP, digit(keys[row]))], 1);
    barrier();
}

const uint BATCH = (X & 512) != 0 ? 6 : (X & 256) != 0 ? 2 : 4;
#define EACH_BATCH(first) UNROLLED (uint first = 0; first < ROWS; first += BATCH)
#define EACH_IN_BATCH(i, first) UNROLLED (uint i = 0; i < BATCH; i++) if (first + i < ROWS)

void place_keys(Key keys[ROWS], Value values[ROWS], out uint slots[ROWS])
{
    if ((X & 32) != 0) map.shift = opaque(map.shift);
    if (order_is_free(keys[0], keys[ROWS - 1])) {
        uint one = opaque_one();
        shift = opaque(shift);
        EACH_BATCH (first) {
            EACH_IN_BATCH (i, first)
                slots[first + i] = rank_in_any_order(digit(keys[first + i]), one);
            EACH_IN_BATCH (i, first)
                stage_key(slots[first + i], keys[first + i]);
        }
    } else {
        shift = shift & (push.all_ones >> 1);
        UNROLLED (uint row = 0; row < ROWS; row++) {
            slots[row] = rank_in_order(digit(keys[row]));
            stage_key(slots[row], keys[row]);
            if (JOINT)
                stage_value(VALUE_SLOT + slots[row], values[row]);
        }
    }
}

void publish_counts(uint totals[OWNED_DIGITS])
{
    UNROLLED (uint i = 0; i < OWNED_DIGITS; i++) {
        if (owned_digit(i) < RADIX) {
            publish(tile, owned_digit(i), LINK_OWN + totals[i]);
            links_of(push.step + 1, tile).at[owned_digit(i)] = LINK_EMPTY;
        }
    }
}

// Counts a late tile's digits here, and steps the walks that wait for it. Borrows `offsets`.
// Ends in a barrier.
void recount(uint late_tile, inout Walk walks[OWNED_DIGITS])
{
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
        if (owned_digit(i) < RADIX && walks[i].tiles_left == late_tile + 1)
            walks[i] = Walk(late_tile, walks[i].sum + offsets[owned_digit(i)]);
    }
    barrier();
}

// Fills in `offsets`, and completes this tile's links. Ends in a barrier.
void find_offsets(uint totals[OWNED_DIGITS], uint first_slot)
{
    Walk walks[OWNED_DIGITS];
    UNROLLED (uint i = 0; i < OWNED_DIGITS; i++)
        walks[i] = Walk(tile, 0);

    ROLLED (;;) {
        uint slot = first_slot;
        UNROLLED (uint i = 0; i < OWNED_DIGITS; i++) {
            uint d = owned_digit(i);
            if (d < RADIX) {
                uint digit_start = sweep.bins[pass.first_bin + d];
                walk_back(walks[i], d);
                if (walks[i].tiles_left == 0)
                    publish(tile, d, LINK_INCLUSIVE + walks[i].sum + totals[i]);
                else
                    atomicMax(late_tiles, walks[i].tiles_left);
                offsets[d] = digit_start + walks[i].sum - slot;
                slot += totals[i];
            }
        }
        barrier();
        if (late_tiles == 0)
            break;
        recount(late_tiles - 1, walks);
    }
}

bool is_real(uint row)
{
    return int(row * THREADS) < int(tile_size - THREAD);
}

void store_keys(out uint positions[ROWS])
{
    Arrays to = pass.to;

    EACH_BATCH (first) {
        Key keys[BATCH];
        Value values[BATCH];
        EACH_IN_BATCH (i, first)
            keys[i] = staged_key((first + i) * THREADS + THREAD);
        EACH_IN_BATCH (i, first) {
            if ((X & 1) != 0 && !JOINT && VALUE_WORDS != 0) {
                uint d = digit(keys[i]);
            }
            positions[first + i] = offsets[digit(keys[i])] + THREAD + (first + i) * THREADS;
            if (JOINT)
                values[i] = staged_value(VALUE_SLOT + (first + i) * THREADS + THREAD);
        }
        lane_barrier();
        EACH_IN_BATCH (i, first) {
            if (is_real(first + i))
                store_key(to.keys, positions[first + i], 0, keys[i]);
            if (JOINT && is_real(first + i))
                store_value(to.values, positions[first + i], 0, values[i]);
        }
    }
}

void store_values(Value values[ROWS], uint slots[ROWS], uint positions[ROWS])
{
    uint64_t to = pass.to.values;

    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        stage_value(slots[row], values[row]);
    barrier();
    EACH_BATCH (first) {
        EACH_IN_BATCH (i, first)
            values[i] = staged_value((first + i) * THREADS + THREAD);
        lane_barrier();
        EACH_IN_BATCH (i, first) {
            if (is_real(first + i))
                store_value(to, positions[first + i], 0, values[i]);
        }
    }
}

void main()
{
    Key keys[ROWS];
    Value values[ROWS];
    uint slots[ROWS];
    uint positions[ROWS];
    uint totals[OWNED_DIGITS];

    if (!take_tile())
        return;
    load_keys(keys);
    if (JOINT)
        load_values(values);
    count_keys(keys);
    total_counters(totals);
    publish_counts(totals);
    uint first_slot = start_counters(totals);
    place_keys(keys, values, slots);
    if (VALUE_WORDS != 0 && !JOINT && (X & 1) != 0)
        load_values(values); // early, so that they arrive during the look-back
    find_offsets(totals, first_slot);
    store_keys(positions);
    if (VALUE_WORDS != 0 && !JOINT && (X & 1) == 0)
        load_values(values);
    if (VALUE_WORDS != 0 && !JOINT)
        store_values(values, slots, positions);
}
