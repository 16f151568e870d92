// A block merge sort of up to CAPACITY 64-bit numbers, whose cost does not depend on what they are.
//
// Each thread sorts RUN items in its registers. Then runs are merged in pairs through shared
// memory, and each thread finds its RUN items of the result by a binary search along the merge
// path. If the including file defines BITONIC_MERGES, the first merges stay in registers.
//
// The right run of a pair is stored backwards. A merge that has used up one run then reads on into
// the greatest items of the other, so it needs no test for the end of either.

#define Item uint64_t

const Item LAST_ITEM = ~0ul;

// A multiple of 4 items to a thread would cause many bank conflicts.
const uint RUN = CAPACITY / THREADS + uint(CAPACITY / THREADS % 4 == 0);

shared Item items[CAPACITY + RUN];

#define EACH_IN_RUN(i) UNROLLED (uint i = 0; i < RUN; i++)

Item own_run[RUN];

// By words, or the compiler makes two such choices a minimum and a maximum, and compares twice.
Item pick(Item usual, Item other, bool takes_other)
{
    return pack64(mix(unpack32(usual), unpack32(other), bvec2(takes_other)));
}

void compare_exchange(uint low, uint high)
{
    Item first = own_run[low];
    Item second = own_run[high];
    bool swaps = second < first;

    own_run[low] = pick(first, second, swaps);
    own_run[high] = pick(second, first, swaps);
}

// One stage of Batcher's odd-even network, which merges sorted runs of `width` items.
void merge_stage(uint width, uint distance)
{
    uint first = distance % width;

    if (width >= RUN)
        return;
    EACH_IN_RUN (i) {
        uint partner = (i + distance) % RUN;
        if (i >= first && i + distance < RUN && (i - first) / distance % 2 == 0 &&
            i / (2 * width) == partner / (2 * width))
            compare_exchange(i, partner);
    }
}

// The stages are spelt out, so that the compiler need not unroll three loops to keep the run in
// registers.
void sort_own_run()
{
    merge_stage(1, 1);
    merge_stage(2, 2), merge_stage(2, 1);
    merge_stage(4, 4), merge_stage(4, 2), merge_stage(4, 1);
    merge_stage(8, 8), merge_stage(8, 4), merge_stage(8, 2), merge_stage(8, 1);
    merge_stage(16, 16), merge_stage(16, 8), merge_stage(16, 4), merge_stage(16, 2);
    merge_stage(16, 1);
    if (RUN <= 32)
        return;
    for (uint width = 32; width < RUN; width *= 2) {
        for (uint distance = width; distance > 0; distance /= 2)
            merge_stage(width, distance);
    }
}

#ifdef BITONIC_MERGES
#include "block_sort/bitonic_merge.glsl"
#else
const uint NETWORK_LANES = 1;
#endif

void load_own_run(uint count)
{
    EACH_IN_RUN (i) {
        own_run[i] = LAST_ITEM;
        if (int(i) < int(count - THREAD * RUN))
            own_run[i] = items[THREAD * RUN + i];
    }
}

// How many of the first `wanted` items of the merged pair come from its left run.
uint search_merge_path(Span pair, uint left_size, uint wanted)
{
    uint low = wanted - min(wanted, pair.end - pair.begin - left_size);
    uint high = min(wanted, left_size);

    ROLLED (; low < high;) {
        uint middle = (low + high) / 2;
        if (items[pair.begin + middle] < items[pair.end - wanted + middle])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void merge_into_own_run(uint left, uint right)
{
    Item from_left = items[left];
    Item from_right = items[right];

    EACH_IN_RUN (i) {
        bool takes_right = from_right < from_left;

        own_run[i] = takes_right ? from_right : from_left;
        if (i + 1 < RUN && takes_right)
            from_right = items[--right];
        else if (i + 1 < RUN)
            from_left = items[++left];
    }
}

// The slots of the run of this many threads that this thread is in.
Span run_around(uint run_threads, uint end)
{
    uint begin = (THREAD & ~(run_threads - 1)) * RUN;
    return Span(begin, min(begin + run_threads * RUN, end));
}

void merge_pair(uint run_threads, uint end)
{
    Span pair = run_around(2 * run_threads, end);
    uint before = THREAD * RUN - pair.begin;
    uint from_left = search_merge_path(pair, min(run_threads * RUN, end - pair.begin), before);

    merge_into_own_run(pair.begin + from_left, pair.end - 1 - (before - from_left));
}

void put_own_run(uint run_threads, uint end)
{
    Span run = run_around(run_threads, end);
    bool is_right = (THREAD & run_threads) != 0;
    uint first = is_right ? run.begin + run.end - 1 - THREAD * RUN : THREAD * RUN;
    int direction = is_right ? -1 : 1;

    EACH_IN_RUN (i)
        items[first + direction * i] = own_run[i];
}

// Sorts the first `count` items. Needs a barrier after they were written, and ends in one.
void sort_items(uint count)
{
    uint end = divide_up(count, RUN) * RUN;
    bool has_run = THREAD * RUN < end;

    load_own_run(count);
    if (has_run)
        sort_own_run();
#ifdef BITONIC_MERGES
    ROLLED (uint run_lanes = 1; run_lanes < NETWORK_LANES; run_lanes *= 2)
        merge_across_lanes(run_lanes);
#endif
    ROLLED (uint run_threads = NETWORK_LANES;; run_threads *= 2) {
        if (has_run)
            put_own_run(run_threads, end);
        barrier();
        if (run_threads * RUN >= end)
            break;
        if (has_run)
            merge_pair(run_threads, end);
        barrier();
    }
}
