// Loads a tile, and writes it out once its keys are in their slots in `exchange`.
//
// The including file defines ROWS, the Arrays TILE_FROM and TILE_TO, the position TILE_START, and
// offset_of(), which gives the distance from a key's slot to its position in the output.

// Rows whose memory accesses are in flight together.
const uint BATCH = 4;

#define EACH_BATCH(first) UNROLLED (uint first = 0; first < ROWS; first += BATCH)
#define EACH_IN_BATCH(i, first) UNROLLED (uint i = 0; i < BATCH; i++) if (first + i < ROWS)

uint tile_size;
uint packed_slots[(ROWS + 1) / 2];

void keep_slot(uint row, uint slot)
{
    packed_slots[row / 2] = row % 2 == 0 ? slot : packed_slots[row / 2] + (slot << 16);
}

uint kept_slot(uint row)
{
    return packed_slots[row / 2] >> row % 2 * 16 & 0xffff;
}

// A subgroup takes ROWS consecutive rows of the tile. This is the lane's index in the first.
uint first_index()
{
    return SUBGROUP * LANES * ROWS + LANE;
}

// Padding ranks behind every real key, and only the last tile has any, so no other tile sees it.
void load_keys(out Key keys[ROWS])
{
    uint64_t from = TILE_FROM.keys;
    uint position = TILE_START + first_index();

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
    uint64_t from = TILE_FROM.values;
    uint position = TILE_START + first_index();

    if (from == 0) {
        UNROLLED (uint row = 0; row < ROWS; row++)
            values[row] = index_value(position + row * LANES);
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

bool is_real(uint row)
{
    return int(row * THREADS) < int(tile_size - THREAD);
}

// The lane barriers keep the compiler from moving each shared load into its store's branch.
void store_keys(out uint positions[ROWS])
{
    uint64_t to = TILE_TO.keys;

    EACH_BATCH (first) {
        Key keys[BATCH];
        EACH_IN_BATCH (i, first)
            keys[i] = exchanged_key((first + i) * THREADS + THREAD);
        EACH_IN_BATCH (i, first) {
            uint slot = (first + i) * THREADS + THREAD;
            positions[first + i] = offset_of(keys[i], slot) + THREAD + (first + i) * THREADS;
        }
        lane_barrier();
        EACH_IN_BATCH (i, first) {
            if (is_real(first + i))
                store_key(to, positions[first + i], 0, keys[i]);
        }
    }
}

void move_values(uint positions[ROWS])
{
    uint64_t to = TILE_TO.values;
    Value values[ROWS];

    load_values(values);
    barrier();
    UNROLLED (uint row = 0; row < ROWS; row++)
        put_value(kept_slot(row), values[row]);
    barrier();

    EACH_BATCH (first) {
        EACH_IN_BATCH (i, first)
            values[i] = exchanged_value((first + i) * THREADS + THREAD);
        lane_barrier();
        EACH_IN_BATCH (i, first) {
            if (is_real(first + i))
                store_value(to, positions[first + i], 0, values[i]);
        }
    }
}
