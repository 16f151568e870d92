// A workgroup finds the child of each key in one strip, by a binary search among the splitters. It
// stores those numbers for partition.comp, with each child's count before each tile.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "sample_sort/levels.glsl"

#define EACH_ROW(row) UNROLLED (uint row = 0; row < TILE_ROWS; row++)
#define EACH_CHILD(child) for (uint child = THREAD; child < MAX_CHILDREN; child += THREADS)

// Each array has one element to spare. Otherwise glslang gives it the type of SplitStrip.counts,
// whose layout is not valid in shared memory.
shared uint counts[MAX_CHILDREN + 1];

// The splitters in breadth-first order from index 1, so that a search has few bank conflicts.
shared Key tree[MAX_CHILDREN + 1];

// Ends in a barrier.
void load_tree(uint parent)
{
    EACH_CHILD (node) {
        uint depth = findMSB(max(node, 1));
        counts[node] = 0;
        if (depth < child_bits) {
            uint child = ((2 * node + 1) << (child_bits - 1 - depth)) % (1u << child_bits);
            tree[node] = Key(parent_at(parent).splitters[child]);
        }
    }
    barrier();
}

// As in common/tile.glsl.
uint index_in(uint row)
{
    return (SUBGROUP * TILE_ROWS + row) * LANES + LANE;
}

void load_ordinals(uint first, uint size, out Key ordinals[TILE_ROWS])
{
    uint64_t from = level_input().keys;

    if (size == TILE) {
        EACH_ROW (row)
            ordinals[row] = load_key(from, first + index_in(0), row * LANES);
    } else {
        EACH_ROW (row) {
            uint index = min(opaque(index_in(0)) + row * LANES, size - 1);
            ordinals[row] = load_key(from, first + index, 0);
        }
    }
    EACH_ROW (row)
        ordinals[row] = ordinal_of(ordinals[row]);
}

void search_tree(Key ordinals[TILE_ROWS], out uint children[TILE_ROWS])
{
    Key root = tree[1];

    EACH_ROW (row)
        children[row] = ordinals[row] >= root ? 3 : 2;
    ROLLED (uint depth = 1; depth < child_bits; depth++) {
        EACH_ROW (row)
            children[row] = 2 * children[row] + uint(ordinals[row] >= tree[children[row]]);
    }
    EACH_ROW (row)
        children[row] -= 1u << child_bits;
}

// Padding goes to the last child, where it ranks behind every real key.
void count_children(uint size, inout uint children[TILE_ROWS])
{
    if (size == TILE) {
        EACH_ROW (row)
            atomicAdd(counts[children[row]], 1);
        return;
    }
    EACH_ROW (row) {
        if (opaque(index_in(0)) + row * LANES < size)
            atomicAdd(counts[children[row]], 1);
        else
            children[row] = MAX_CHILDREN - 1;
    }
}

void store_children(Words record, uint children[TILE_ROWS])
{
    uint word;

    EACH_ROW (row) {
        word = (row % 4 == 0 ? 0 : word) + (children[row] << row % 4 * 8);
        if (row % 4 == 3 || row == TILE_ROWS - 1)
            record.at[children_word(row)] = word;
    }
}

void classify_tile(Words record, uint first, uint size)
{
    Key ordinals[TILE_ROWS];
    uint children[TILE_ROWS];

    load_ordinals(first, size, ordinals);
    barrier();
    EACH_CHILD (child)
        record.at[child] = counts[child];
    search_tree(ordinals, children);
    barrier();
    count_children(size, children);
    store_children(record, children);
}

void main()
{
    uint strip = group_index();
    if (strip >= strip_count())
        return;

    Span keys = keys_of_strip(strip);
    load_tree(parent_of_strip(strip));
    ROLLED (uint tile = 0; tile * TILE < keys.end - keys.begin; tile++) {
        uint first = keys.begin + tile * TILE;
        classify_tile(tile_record(strip, tile), first, min(keys.end - first, TILE));
    }
    barrier();
    EACH_CHILD (child)
        strip_at(strip).counts[child] = counts[child];
}
