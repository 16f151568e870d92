// The sample sort makes buckets of about equal size, whatever the keys are. It has two levels. The
// first cuts the job into buckets, from push.buffers.from into the spare arrays. The second cuts up
// each of those, into the output. A bucket that is cut is a parent, and its parts are its children.
//
// A parent's keys are divided into strips of push.strips tiles. push.step is the level, and a
// parent has 2^push.begin children. push.table holds the Parents, the first level's one ahead of
// the others, and then the SplitStrips.

#include "hybrid/presorted.glsl"

layout(buffer_reference, std430, buffer_reference_align = 8) buffer ParentRef { Parent it; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer SplitStripRef {
    SplitStrip it;
};

#define split_level push.step
#define strip_tiles push.strips
#define child_bits push.begin

// The threads and rows of the workgroups that move tiles, which other kernels may not have.
const uint TILE_ROWS = TILE / TILE_THREADS;
const uint TILE_BYTES = SPLIT_TILE_BYTES(TILE_THREADS, TILE_ROWS);

uint64_t strip_address(uint strip)
{
    uint strip_bytes = SPLIT_STRIP_BYTES + strip_tiles * TILE_BYTES;
    return push.table + SPLIT_STRIPS_OFFSET + uint64_t(strip) * strip_bytes;
}

#define parent_at(index) ParentRef(push.table + (index) * PARENT_BYTES).it
#define strip_at(index) SplitStripRef(strip_address(index)).it

// A tile's record. Each thread's children follow the counts, four to a word.
Words tile_record(uint strip, uint tile)
{
    return Words(strip_address(strip) + SPLIT_STRIP_BYTES + tile * TILE_BYTES);
}

uint children_word(uint row)
{
    return MAX_CHILDREN + row / 4 * TILE_THREADS + THREAD;
}

bool is_splitting()
{
    return state.splits != 0 && !is_presorted(state.steps);
}

Arrays level_input()
{
    if (split_level == 0)
        return push.buffers.from;
    return push.buffers.spare;
}

Arrays level_output()
{
    if (split_level == 0)
        return push.buffers.spare;
    return push.buffers.to;
}

uint strip_keys()
{
    return strip_tiles * TILE;
}

uint strip_count()
{
    if (!is_splitting())
        return 0;
    return split_level == 0 ? divide_up(push.count, strip_keys()) : state.child_strips;
}

// The keys of the strip with this number among those that cover the span.
Span strip_within(Span span, uint number)
{
    uint begin = span.begin + number * strip_keys();
    return Span(begin, begin + min(span.end - begin, strip_keys()));
}

// The first level's spans follow from the count. scan_children.comp writes the second's.
Span keys_of_strip(uint strip)
{
    Span listed = strip_at(strip).keys;
    return split_level == 0 ? strip_within(Span(0, push.count), strip) : listed;
}

uint parent_of_strip(uint strip)
{
    return strip_at(strip).parent * split_level;
}

Span keys_of_parent(uint parent)
{
    Span listed = parent_at(parent).keys;
    return split_level == 0 ? Span(0, push.count) : listed;
}

// Such a child is in order already.
bool has_equal_keys(uint parent, uint child)
{
    Key least = Key(parent_at(parent).splitters[child]);
    Key next = Key(parent_at(parent).splitters[min(child + 1, MAX_CHILDREN - 1)]);

    return least == ALL_ONES || (child + 1 < 1u << child_bits && next - least == 1);
}

const uint STRIP_BATCH = 8; // strips whose counts are loaded at once

// Replaces a child's count in each strip by its count in the earlier ones, plus `total`. Returns
// the sum of them all.
uint scan_strips(Span strips, uint child, uint total)
{
    ROLLED (uint first = strips.begin; first < strips.end; first += STRIP_BATCH) {
        uint counts[STRIP_BATCH];
        UNROLLED (uint i = 0; i < STRIP_BATCH; i++)
            counts[i] = first + i < strips.end ? strip_at(first + i).counts[child] : 0;
        UNROLLED (uint i = 0; i < STRIP_BATCH; i++) {
            if (first + i < strips.end)
                strip_at(first + i).counts[child] = total;
            total += counts[i];
        }
    }
    return total;
}
