// The last step of a reduce-scan pass: a workgroup ranks each tile of its strip, and writes the
// keys. The table says where the strip's keys of each digit value start, so no workgroup waits.
//
// The shared array `exchange` holds the keys and later the values, and after them the counters.

#include "common/kernel.glsl"
#include "common/keys.glsl"

const uint ROWS = TILE / THREADS;
const uint TILE_WORDS = TILE * (VALUE_WORDS > KEY_WORDS ? VALUE_WORDS : KEY_WORDS);

#ifdef PORTABLE
const uint EXCHANGE_WORDS = TILE_WORDS > SUBGROUPS * RADIX ? TILE_WORDS : SUBGROUPS * RADIX;
#else
const uint EXCHANGE_WORDS = TILE_WORDS;
#endif

shared uint exchange[EXCHANGE_WORDS + SUBGROUPS * RADIX];
shared uint offsets[RADIX]; // from a key's slot to its position in the output

#define EXCHANGE_SLOTS TILE
#define RANK_BITS DIGIT_BITS
#define FIRST_COUNTER EXCHANGE_WORDS

#include "common/block_scan.glsl"
#include "common/block_rank.glsl"
#include "common/block_exchange.glsl"
#include "common/strips.glsl"

#define EACH_ROW(row) UNROLLED (uint row = 0; row < ROWS; row++)
#define EACH_OWNED(i) UNROLLED (uint i = 0; i < OWNED_DIGITS; i++) if (owned_digit(i) < RADIX)

uint cursors[OWNED_DIGITS]; // where the next key with each owned digit goes

uint digit(Key key)
{
    return digit_of(ordinal_of(key), push.step);
}

// A subgroup takes ROWS consecutive rows of the tile.
uint index_in(uint row)
{
    return (SUBGROUP * ROWS + row) * LANES + LANE;
}

// Ends in a barrier.
void find_cursors(Strip strip)
{
    uint sum = 0;
    EACH_OWNED (i) {
        uint before_peers = table_at(owned_digit(i), strip.peers.begin);
        cursors[i] = sum + table_at(owned_digit(i), group_index()) - before_peers;
        sum += table_at(owned_digit(i), strip.peers.end) - before_peers;
    }

    uint start = strip.origin + sum_before(sum);
    EACH_OWNED (i)
        cursors[i] += start;
    barrier();
}

// Padding ranks behind every real key, and only a strip's last tile has any.
void load_keys(uint first, uint size, out Key keys[ROWS])
{
    uint64_t from = push.buffers.from.keys;

    if (size == TILE) {
        EACH_ROW (row)
            keys[row] = load_key(from, first + index_in(0), row * LANES);
    } else {
        EACH_ROW (row)
            keys[row] = index_in(row) < size ? load_key(from, first, index_in(row)) : last_key();
    }
}

// Ends in a barrier.
void rank_keys(Key keys[ROWS], out uint ranks[ROWS])
{
    clear_counters();
#ifdef PORTABLE
    clear_vote_masks();
#endif
    EACH_ROW (row)
        ranks[row] = rank_stably(digit(keys[row]));
    barrier();
}

// Starts the counters, fills in `offsets` and moves the cursors past the tile. Holds barriers.
void place_runs()
{
    uint totals[OWNED_DIGITS];

    total_counters(totals);
    uint slot = start_counters(totals);
    EACH_OWNED (i) {
        offsets[owned_digit(i)] = cursors[i] - slot;
        cursors[i] += totals[i];
        slot += totals[i];
    }
}

// Turns ranks into slots. Ends in a barrier.
void put_keys(Key keys[ROWS], inout uint slots[ROWS])
{
    EACH_ROW (row) {
        slots[row] += exchange[counter_of(SUBGROUP, digit(keys[row]))];
        put_key(slots[row], keys[row]);
    }
    barrier();
}

// Ends in a barrier.
void store_keys(uint size, out uint positions[ROWS])
{
    EACH_ROW (row) {
        uint slot = row * THREADS + THREAD;
        Key key = exchanged_key(slot);
        positions[row] = offsets[digit(key)] + slot;
        if (slot < size)
            store_key(push.buffers.to.keys, positions[row], 0, key);
    }
    barrier();
}

// Ends in a barrier.
void move_values(uint first, uint size, uint slots[ROWS], uint positions[ROWS])
{
    Value values[ROWS];

    EACH_ROW (row)
        values[row] = load_value(push.buffers.from.values, first + min(index_in(row), size - 1), 0);
    EACH_ROW (row)
        put_value(slots[row], values[row]);
    barrier();

    EACH_ROW (row) {
        uint slot = row * THREADS + THREAD;
        if (slot < size)
            store_value(push.buffers.to.values, positions[row], 0, exchanged_value(slot));
    }
    barrier();
}

void scatter_tile(uint first, uint size)
{
    Key keys[ROWS];
    uint slots[ROWS];
    uint positions[ROWS];

    load_keys(first, size, keys);
    rank_keys(keys, slots);
    place_runs();
    put_keys(keys, slots);
    store_keys(size, positions);
    if (VALUE_WORDS != 0)
        move_values(first, size, slots, positions);
}

void main()
{
    if (!has_strip())
        return;

    Strip strip = own_strip();
    find_cursors(strip);
    ROLLED (uint first = strip.keys.begin; known_uniform(first < strip.keys.end); first += TILE)
        scatter_tile(first, min(strip.keys.end - first, TILE));
}
