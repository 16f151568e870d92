// One stable radix pass. A workgroup takes a tile, puts it in order in shared memory, learns from
// the chain where each digit's run belongs, and writes the runs out.
//
// Shared memory: `stage` holds the ranking counters, then the keys, then the values.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common.glsl"
#include "keys.glsl"

const uint ROWS = TILE / THREADS;
const uint STAGE_WORDS = TILE * (VALUE_WORDS > KEY_WORDS ? VALUE_WORDS : KEY_WORDS);

shared uint stage[STAGE_WORDS > SUBGROUPS * RADIX ? STAGE_WORDS : SUBGROUPS * RADIX];
shared uint offsets[RADIX]; // from a staged key's slot to its position in the output
shared uint ticket;
shared uint late_tiles; // 1 + the last tile that a walk gave up on, or 0

#define STAGED TILE
#define RANK_BITS DIGIT_BITS
#define FIRST_COUNTER 0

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
            bool real = first_index() + row * LANES < tile_size;
            keys[row] = real ? load_key(from, position, row * LANES) : last_key();
        }
    }
}

void load_values(out Value values[ROWS])
{
    uint64_t from = pass.from.values;
    uint position = tile * TILE + first_index();

    if (tile_size == TILE && from != 0) {
        UNROLLED (uint row = 0; row < ROWS; row++)
            values[row] = load_value(from, position, row * LANES);
    } else {
        UNROLLED (uint row = 0; row < ROWS; row++) {
            bool real = first_index() + row * LANES < tile_size;
            values[row] = real ? load_value(from, position, row * LANES) : Value(0);
        }
    }
}

// Whether the subgroup may rank its keys in any order, and would gain by it. It may if ties are
// alike and earlier passes left its keys tied; they are in order, so its two ends tell.
bool order_is_free(Key first_row, Key last_row)
{
    if (VALUE_WORDS != 0 || pass.ties_alike == 0 || tile_size != TILE)
        return false;

    Key settled = Key(pass.settled_mask);
    Key first = radix_of(first_row, map);
    Key last = radix_of(last_row, map);
    Key corner = Key(subgroupBroadcastFirst(uint(first)));
#if KEY_BYTES == 8
    corner |= Key(subgroupBroadcastFirst(top_word(first))) << 32;
#endif
    uint untied = count_lanes(subgroupBallot(((last ^ corner) & settled) != 0));
    uint clashes = count_lanes(subgroupBallot(digit_of(first, shift) == digit_of(corner, shift)));
    return untied == 0 && (clashes <= 4 || (X & 16) != 0);
}

// Leaves each key's counter in the high half of its entry, and its rank there in the low half.
// Ends in a barrier.
void rank_keys(Key keys[ROWS], out uint ranks[ROWS])
{
    if (order_is_free(keys[0], keys[ROWS - 1])) {
        UNROLLED (uint row = 0; row < ROWS; row++) {
            uint d = digit(keys[row]);
            ranks[row] = rank_in_any_order(d) + ((X & 32) != 0 ? 0 : d << 16);
        }
    } else {
        UNROLLED (uint row = 0; row < ROWS; row++) {
            uint d = digit(keys[row]);
            ranks[row] = rank_in_order(d) + ((X & 32) != 0 ? 0 : d << 16);
        }
    }
    barrier();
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

// Turns ranks into slots, and puts the keys there, over the counters.
void stage_keys(Key keys[ROWS], inout uint slots[ROWS])
{
    UNROLLED (uint row = 0; row < ROWS; row++) {
        if ((X & 32) != 0)
            slots[row] += stage[counter_of(SUBGROUP, digit(keys[row]))];
        else
            slots[row] = stage[counter_of(SUBGROUP, slots[row] >> 16)] + (slots[row] & 0xffff);
    }
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        stage_key(slots[row], keys[row]);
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

void store_keys(out uint positions[ROWS])
{
    uint64_t to = pass.to.keys;

    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint slot = row * THREADS + THREAD;
        Key key = staged_key(slot);
        positions[row] = offsets[digit(key)] + slot;
        if (slot < tile_size)
            store_key(to, positions[row], 0, key);
    }
}

void store_values(Value values[ROWS], uint slots[ROWS], uint positions[ROWS])
{
    uint64_t to = pass.to.values;

    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        stage_value(slots[row], values[row]);
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint slot = row * THREADS + THREAD;
        Value value = staged_value(slot);
        if (slot < tile_size)
            store_value(to, positions[row], 0, value);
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
    rank_keys(keys, slots);
    total_counters(totals);
    publish_counts(totals);
    uint first_slot = start_counters(totals);
    stage_keys(keys, slots);
    if (VALUE_WORDS != 0)
        load_values(values); // early, so that they arrive during the look-back
    find_offsets(totals, first_slot);
    store_keys(positions);
    if (VALUE_WORDS != 0)
        store_values(values, slots, positions);
}
