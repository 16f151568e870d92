// A workgroup moves one tile's keys to their children, stably. It goes by the numbers that
// classify_keys.comp stored, so each position is written once, even if the keys have changed.
//
// Once the tile is sorted by child, each child that has keys is one run of slots. A bitmap marks
// where the runs start, which tells each slot its run.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "sample_sort/levels.glsl"

const uint ROWS = TILE / THREADS;
const uint EXCHANGE_WORDS = TILE * (VALUE_WORDS > KEY_WORDS ? VALUE_WORDS : KEY_WORDS);
const uint BITMAP_WORDS = (TILE + 31) / 32;

shared uint exchange[EXCHANGE_WORDS + SUBGROUPS * MAX_CHILDREN];

#define EXCHANGE_SLOTS TILE
#define RANK_BITS MAX_SPLIT_BITS
#define FIRST_COUNTER EXCHANGE_WORDS

#include "common/block_scan.glsl"
#include "common/block_rank.glsl"
#include "common/block_exchange.glsl"

// For each 32 slots: in x, those but the first that start a run; in y, the run of the first.
shared uvec2 runs[BITMAP_WORDS];

// The counters are done with by the time that the runs' offsets are needed.
#define offset_of_run(run) exchange[FIRST_COUNTER + (run)]

// Added to a count that is not 0, so that the sums of the counts also number the runs.
const uint ONE_RUN = 0x10000;

uint tile_start;
uint packed_children[(ROWS + 3) / 4];

uint offset_of(Key key, uint slot)
{
    uvec2 word = runs[slot / 32];
    return offset_of_run(word.y + bitCount(word.x << (31 - slot % 32)));
}

#define TILE_FROM level_input()
#define TILE_TO level_output()
#define TILE_START tile_start

#include "common/tile.glsl"

#define EACH_OWNED(i) UNROLLED (uint i = 0; i < OWNED_DIGITS; i++)

// The mask is made anew for each use, or else the compiler keeps the children unpacked.
uint child_in(uint row, uint mask)
{
    return packed_children[row / 4] >> row % 4 * 8 & mask;
}

// Ends in a barrier.
void count_children(Words record)
{
    UNROLLED (uint row = 0; row < ROWS; row += 4)
        packed_children[row / 4] = record.at[children_word(row)];
    for (uint word = THREAD; word < BITMAP_WORDS; word += THREADS)
        runs[word].x = 0;
    clear_counters();
    UNROLLED (uint row = 0; row < ROWS; row++)
        atomicAdd(exchange[counter_of(SUBGROUP, child_in(row, MAX_CHILDREN - 1))], 1);
    barrier();
}

// `first` is the first slot of the thread's children, plus ONE_RUN for each run before them.
void mark_runs(uint totals[OWNED_DIGITS], uint first)
{
    EACH_OWNED (i) {
        uint begin = first % ONE_RUN;
        uint end = begin + totals[i] % ONE_RUN;

        if (end != begin && begin % 32 != 0)
            atomicOr(runs[begin / 32].x, 1u << begin % 32);
        ROLLED (uint word = (begin + 31) / 32; word * 32 < end; word++)
            runs[word].y = first / ONE_RUN;
        first += totals[i];
    }
}

void put_keys(Key keys[ROWS])
{
    uint mask = opaque(MAX_CHILDREN - 1);

    UNROLLED (uint row = 0; row < ROWS; row++) {
        uint slot = rank_stably(child_in(row, mask) & (MAX_CHILDREN - 1)) % ONE_RUN;
        put_key(slot, keys[row]);
        keep_slot(row, slot);
    }
}

// Holds two barriers.
void set_offsets(uint totals[OWNED_DIGITS], uint first, uint positions[OWNED_DIGITS])
{
    barrier();
    EACH_OWNED (i) {
        if (totals[i] != 0)
            offset_of_run(first / ONE_RUN) = positions[i] - first % ONE_RUN;
        first += totals[i];
    }
    barrier();
}

void main()
{
    uint strip = group_index() / strip_tiles;
    uint tile = group_index() % strip_tiles;
    if (strip >= strip_count())
        return;

    Span span = keys_of_strip(strip);
    if (tile * TILE >= span.end - span.begin)
        return;

    Words record = tile_record(strip, tile);
    Key keys[ROWS];
    uint totals[OWNED_DIGITS];
    uint child_positions[OWNED_DIGITS];
    uint positions[ROWS];

    tile_start = span.begin + tile * TILE;
    tile_size = min(span.end - tile_start, TILE);
    EACH_OWNED (i) {
        uint child = min(owned_digit(i), MAX_CHILDREN - 1);
        child_positions[i] = parent_at(parent_of_strip(strip)).starts[child] +
                             strip_at(strip).counts[child] + record.at[child];
    }
    load_keys(keys);
    count_children(record);
    total_counters(totals);
    EACH_OWNED (i)
        totals[i] += totals[i] != 0 ? ONE_RUN : 0;

    uint first = start_counters(totals);
    mark_runs(totals, first);
    put_keys(keys);
    set_offsets(totals, first, child_positions);
    store_keys(positions);
    if (VALUE_WORDS != 0)
        move_values(positions);
}
