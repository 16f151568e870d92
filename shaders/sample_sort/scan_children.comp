// A workgroup sums one parent's counts, which says where each strip's keys of each child go. At the
// first level it then makes the children parents. At the second it packs them into chunks. push.end
// is the number of parents.
#version 460
#extension GL_GOOGLE_include_directive : require

#include "common/kernel.glsl"
#include "common/keys.glsl"
#include "common/block_scan.glsl"
#include "hybrid/chunk_lists.glsl"
#include "sample_sort/levels.glsl"

// Each thread has this many consecutive children.
const uint OWNED = (MAX_CHILDREN + THREADS - 1) / THREADS;

#define EACH_OWNED(child) \
    ROLLED (uint child = THREAD * OWNED; child < min((THREAD + 1) * OWNED, MAX_CHILDREN); child++)

shared uint starts[MAX_CHILDREN + 1];

// For each child, the one after a chunk that it would start; plus STARTS_CHUNK if it does.
shared uint chunk_ends[MAX_CHILDREN + 1];
const uint STARTS_CHUNK = 1u << 31;

// Ends in a barrier.
void find_starts(uint parent)
{
    Span strips = parent_at(parent).strips;
    Span keys = keys_of_parent(parent);
    uint owned = 0;

    EACH_OWNED (child) {
        starts[child] = owned;
        if (child < 1u << child_bits)
            owned += split_level == 0 ? parent_at(0).starts[child] : scan_strips(strips, child, 0);
    }

    uint start = keys.begin + sum_before(owned);
    EACH_OWNED (child) {
        starts[child] += start;
        parent_at(parent).starts[child] = starts[child];
    }
    if (THREAD == 0)
        starts[MAX_CHILDREN] = keys.end;
    barrier();
}

Span keys_of_child(uint child)
{
    return Span(starts[child], starts[child + 1]);
}

void make_parents()
{
    uint owned = 0;
    EACH_OWNED (child)
        owned += divide_up(size_of(keys_of_child(child)), strip_keys());

    uint strip = sum_before(owned);
    EACH_OWNED (child) {
        Span keys = keys_of_child(child);
        Span strips = Span(strip, strip + divide_up(size_of(keys), strip_keys()));

        parent_at(1 + child).keys = keys;
        parent_at(1 + child).strips = strips;
        ROLLED (; strip < strips.end; strip++) {
            strip_at(strip).keys = strip_within(keys, strip - strips.begin);
            strip_at(strip).parent = 1 + child;
        }
    }
    if (THREAD == 0) {
        state.child_strips = sum_of_all();
        state.partition_grids[0] = grid_of(divide_up(push.count, TILE));
        state.partition_grids[1] = grid_of(sum_of_all() * strip_tiles);
    }
}

// As many children from this one on as fit in a chunk, and at least one.
uint chunk_end(uint child)
{
    uint end = child + 1;

    UNROLLED (uint stride = MAX_CHILDREN / 2; stride != 0; stride /= 2) {
        uint further = min(end + stride, MAX_CHILDREN);
        end = starts[further] - starts[child] <= CAPACITY ? further : end;
    }
    return end;
}

void list_chunks(uint parent)
{
    EACH_OWNED (child)
        chunk_ends[child] = chunk_end(child);
    barrier();
    if (THREAD == 0) {
        ROLLED (uint child = 0; child < MAX_CHILDREN; child = chunk_ends[child] - STARTS_CHUNK)
            chunk_ends[child] += STARTS_CHUNK;
    }
    barrier();

    EACH_OWNED (child) {
        Span keys = Span(starts[child], starts[chunk_ends[child] % STARTS_CHUNK]);
        if (chunk_ends[child] < STARTS_CHUNK || size_of(keys) == 0)
            continue;
        if (keys == keys_of_child(child) && has_equal_keys(parent, child))
            trace(TRACE_EQUAL_BUCKET);
        else if (size_of(keys) > MAX_BUCKET)
            atomicOr(state.has_huge_bucket, 1);
        else
            list_in_pieces(keys);
    }
}

void main()
{
    uint parent = split_level + group_index();
    if (group_index() >= push.end || !is_splitting())
        return;

    find_starts(parent);
    if (split_level == 0)
        make_parents();
    else
        list_chunks(parent);
}
