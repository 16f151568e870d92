// Merges two sorted runs that lie end to end. Ties go to the first run.
//
// A workgroup writes MERGE_BLOCK consecutive keys of the result. It finds where each of its tiles
// starts in the runs by a binary search along the merge path. Within a tile, each thread does the
// same in shared memory, and notes where its keys come from.

const uint MERGE_ROWS = MERGE_KEYS_PER_THREAD;
const uint MERGE_TILE = MERGE_ROWS * THREADS;
const uint MERGE_BLOCK = MERGE_TILES * MERGE_TILE;

#define EACH_MERGE_ROW(row) UNROLLED (uint row = 0; row < MERGE_ROWS; row++)

struct Runs {
    uint begin;
    uint split;
    uint end;
};

shared uint firsts_before[MERGE_TILES + 1]; // each tile: how many keys come from the first run
shared Key ordinals[MERGE_TILE + 1];        // a tile's part of the first run, then of the second
shared uint sources[MERGE_TILE];            // for each key of the merged tile, its index in those

// How many of the first `wanted` merged keys come from the first run.
uint search_runs(uint64_t keys, Runs runs, uint wanted)
{
    uint low = wanted - min(wanted, runs.end - runs.split);
    uint high = min(wanted, runs.split - runs.begin);

    while (low < high) {
        uint middle = low + (high - low) / 2;
        Key second = load_key(keys, runs.split + (wanted - 1 - middle), 0);
        if (ordinal_of(load_key(keys, runs.begin + middle, 0)) <= ordinal_of(second))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The same within a tile.
uint search_tile(uint split, uint size, uint wanted)
{
    uint low = wanted - min(wanted, size - split);
    uint high = min(wanted, split);

    ROLLED (; low < high;) {
        uint middle = (low + high) / 2;
        if (ordinals[middle] <= ordinals[split + wanted - 1 - middle])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void find_sources(uint split, uint size)
{
    uint wanted = min(THREAD * MERGE_ROWS, size);
    uint first = search_tile(split, size, wanted);
    uint second = split + wanted - first;

    EACH_MERGE_ROW (i) {
        bool takes_first = first < split &&
                           (second >= size || ordinals[first] <= ordinals[min(second, size)]);
        sources[THREAD * MERGE_ROWS + i] = min(takes_first ? first : second, size - 1);
        first += uint(takes_first);
        second += uint(!takes_first);
    }
}

// The tile takes `size` keys: those in `firsts`, and the rest from position `second` on.
void merge_tile(Arrays from, Span firsts, uint second, uint size, Arrays to, uint at)
{
    uint split = firsts.end - firsts.begin;
    Key keys[MERGE_ROWS];
    Value values[MERGE_ROWS];

    EACH_MERGE_ROW (row) {
        uint index = min(row * THREADS + THREAD, size - 1);
        keys[row] = load_key(from.keys, index + (index < split ? firsts.begin : second - split), 0);
    }
    EACH_MERGE_ROW (row)
        ordinals[row * THREADS + THREAD] = ordinal_of(keys[row]);
    barrier();
    find_sources(split, size);
    barrier();

    EACH_MERGE_ROW (row) {
        uint index = sources[row * THREADS + THREAD];
        uint position = index + (index < split ? firsts.begin : second - split);
        keys[row] = load_key(from.keys, position, 0);
        if (VALUE_WORDS != 0)
            values[row] = load_value(from.values, position, 0);
    }
    EACH_MERGE_ROW (row) {
        if (row * THREADS + THREAD < size) {
            store_key(to.keys, at + THREAD, row * THREADS, keys[row]);
            if (VALUE_WORDS != 0)
                store_value(to.values, at + THREAD, row * THREADS, values[row]);
        }
    }
}

// Writes `size` keys of the merged runs, after the first `skipped`. It has at most MERGE_BLOCK.
void merge_block(Arrays from, Runs runs, uint skipped, uint size, Arrays to)
{
    for (uint tile = THREAD; tile <= MERGE_TILES; tile += THREADS)
        firsts_before[tile] = search_runs(from.keys, runs, skipped + min(tile * MERGE_TILE, size));
    barrier();

    ROLLED (uint tile = 0; tile * MERGE_TILE < size; tile++) {
        uint done = skipped + tile * MERGE_TILE;
        Span firsts = Span(runs.begin + firsts_before[tile], runs.begin + firsts_before[tile + 1]);
        merge_tile(from, firsts, runs.split + (done - firsts_before[tile]),
                   min(size - tile * MERGE_TILE, MERGE_TILE), to, runs.begin + done);
    }
}
