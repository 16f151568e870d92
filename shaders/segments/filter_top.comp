// A workgroup drops most keys of one segment that are not among its top push.end. It copies the
// others to the segment's start in push.buffers.to, keeping their order, and lists them for
// sorting.
//
// A first read deals the keys into groups, and finds the least of each. At least k keys are no
// greater than the k-th of those, and seldom many more. A second read copies them.
#version 460
#extension GL_GOOGLE_include_directive : require

#define PORTABLE
#define IN_PLACE

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "block_sort/merge_sort.glsl"
#include "common/block_scan.glsl"
#include "common/strips.glsl"
#include "segments/classes.glsl"

#define top_count push.end

const uint GROUP_ROWS = FILTER_GROUPS_PER_THREAD;
const uint WORDS = BLOCK / 32;

shared uint marks[WORDS];
shared uint marks_before[WORDS];

// Holds barriers.
Key find_threshold(Span segment)
{
    Key minima[GROUP_ROWS];

    UNROLLED (uint i = 0; i < GROUP_ROWS; i++)
        minima[i] = ALL_ONES;
    EACH_BLOCK (first, segment) {
        Key keys[BLOCK_ROWS];
        load_block(first, segment.end, keys);
        EACH_BLOCK_ROW (row) {
            bool is_real = block_position(first, row) < segment.end;
            Key ordinal = is_real ? ordinal_of(keys[row]) : ALL_ONES;
            minima[row % GROUP_ROWS] = min(minima[row % GROUP_ROWS], ordinal);
        }
    }

    UNROLLED (uint i = 0; i < GROUP_ROWS; i++)
        items[i * THREADS + THREAD] = minima[i];
    barrier();
    sort_items(CAPACITY);
    return Key(items[top_count - 1]);
}

// Returns a bit for each row in which the thread marked its key. Ends in a barrier.
uint mark_keys(uint first, uint end, Key keys[BLOCK_ROWS], Key threshold)
{
    uint rows = 0;

    if (THREAD < WORDS)
        marks[THREAD] = 0;
    barrier();
    EACH_BLOCK_ROW (row) {
        if (block_position(first, row) < end && ordinal_of(keys[row]) <= threshold) {
            atomicOr(marks[block_position(0, row) / 32], 1u << THREAD % 32);
            rows |= 1u << row;
        }
    }
    barrier();
    return rows;
}

// Copies the block's candidates to position `at` on, and returns their number. Ends in a barrier.
uint filter_block(uint first, uint end, Key threshold, uint at)
{
    Key keys[BLOCK_ROWS];
    Value values[BLOCK_ROWS];

    load_block(first, end, keys);
    uint rows = mark_keys(first, end, keys, threshold);
    EACH_BLOCK_ROW (row) {
        if (VALUE_WORDS != 0 && (rows >> row & 1) != 0)
            values[row] = load_value(push.buffers.from.values, first + THREAD, row * THREADS);
    }

    uint before = sum_before(THREAD < WORDS ? bitCount(marks[THREAD % WORDS]) : 0);
    if (THREAD < WORDS)
        marks_before[THREAD] = before;
    barrier_for_buffers();

    EACH_BLOCK_ROW (row) {
        if ((rows >> row & 1) != 0) {
            uint word = block_position(0, row) / 32;
            uint in_word = bitCount(marks[word] & ((1u << THREAD % 32) - 1));
            uint position = at + marks_before[word] + in_word;
            store_key(push.buffers.to.keys, position, 0, keys[row]);
            if (VALUE_WORDS != 0)
                store_value(push.buffers.to.values, position, 0, values[row]);
        }
    }

    uint total = sum_of_all();
    barrier();
    return total;
}

void main()
{
    if (classes.is_filtered == 0 || group_index() >= classes.offset_count - 1)
        return;

    Span segment = segment_at(group_index());
    if (segment.begin == segment.end)
        return;

    Key threshold = find_threshold(segment);
    uint end = segment.begin;
    EACH_BLOCK (first, segment)
        end += filter_block(first, segment.end, threshold, end);

    // If a client changed its keys between the reads, the top must still hold no stale bytes.
    uint top_end = segment.begin + min(top_count, segment.end - segment.begin);
    for (uint at = end + THREAD; at < top_end; at += THREADS)
        store_padding(push.buffers.to, at);
    if (THREAD == 0)
        list_segment(Span(segment.begin, max(end, top_end)));
}
