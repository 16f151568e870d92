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

// Strips whose counts are loaded at once.
const uint BATCH = 32;

// Each thread has this many consecutive children.
const uint OWNED = (MAX_CHILDREN + THREADS - 1) / THREADS;

#define EACH_OWNED(child) \
    ROLLED (uint child = THREAD * OWNED; child < min((THREAD + 1) * OWNED, MAX_CHILDREN); child++)

shared uint starts[MAX_CHILDREN + 1];
shared uint chunk_ends[MAX_CHILDREN + 1]; // for each child, the one after a chunk that it would start

const uint STARTS_CHUNK = 1u << 31;

// Replaces a child's count in each strip by its count in the earlier ones, and returns the total.
uint scan_strips(Span strips, uint child)
{
    uint total = 0;

    ROLLED (uint first = strips.begin; first < strips.end; first += BATCH) {
        uint counts[BATCH];
        UNROLLED (uint i = 0; i < BATCH; i++)
            counts[i] = first + i < strips.end ? strip_at(first + i).counts[child] : 0;
        UNROLLED (uint i = 0; i < BATCH; i++) {
            if (first + i < strips.end)
                strip_at(first + i).counts[child] = total;
            total += counts[i];
        }
    }
    return total;
}

// Ends in a barrier.
void find_starts(uint parent)
{
    Span listed = parent_at(parent).strips;
    Span strips = split_level == 0 ? Span(0, strip_count()) : listed;
    Span keys = keys_of_parent(parent);
    uint owned = 0;

    EACH_OWNED (child) {
        starts[child] = owned;
        if (child < 1u << child_bits)
            owned += scan_strips(strips, child);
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

// Such a child is in order already.
bool has_equal_keys(uint parent, uint child)
{
    Key least = Key(parent_at(parent).splitters[child]);
    Key next = Key(parent_at(parent).splitters[min(child + 1, MAX_CHILDREN - 1)]);

    return least == ALL_ONES || (child + 1 < 1u << child_bits && next - least == 1);
}

void list_pieces(Span bucket)
{
    uint pieces = divide_up(size_of(bucket), CAPACITY);
    uint piece_keys = divide_up(size_of(bucket), pieces);

    if (pieces > MAX_PIECES) {
        atomicOr(state.has_huge_bucket, 1);
        return;
    }
    ROLLED (uint begin = bucket.begin; begin < bucket.end; begin += piece_keys) {
        Chunk piece = Chunk(Span(begin, min(begin + piece_keys, bucket.end)), bucket);
        list_chunk(ALL_CHUNKS, piece);
        if (pieces > 1)
            list_chunk(PIECE_CHUNKS, piece);
    }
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
        else
            list_pieces(keys);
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
