// A block merge sort of up to CAPACITY 64-bit numbers, whose cost does not depend on what they are.
//
// Each thread sorts RUN items in its registers. Then runs are merged in pairs through shared memory,
// and each thread finds its RUN items of the result by a binary search along the merge path.

#define Item uint64_t

const Item LAST_ITEM = ~0ul;

// An odd number of items to a thread avoids bank conflicts.
const uint RUN = CAPACITY / THREADS | 1;

shared Item items[CAPACITY + RUN];

#define EACH_IN_RUN(i) UNROLLED (uint i = 0; i < RUN; i++)

Item own_run[RUN];

void compare_exchange(uint low, uint high)
{
    Item a = own_run[low];
    Item b = own_run[high];
    own_run[low] = b < a ? b : a;
    own_run[high] = b < a ? a : b;
}

// One stage of Batcher's odd-even network, which merges sorted runs of `width` items.
void merge_stage(uint width, uint distance)
{
    uint first = distance % width;

    EACH_IN_RUN (i) {
        if (i >= first && i + distance < RUN && (i - first) / distance % 2 == 0 &&
            i / (2 * width) == (i + distance) / (2 * width))
            compare_exchange(i, min(i + distance, RUN - 1));
    }
}

void sort_own_run(uint count)
{
    const uint LEVELS = uint(RUN > 1) + uint(RUN > 2) + uint(RUN > 4) + uint(RUN > 8) +
                        uint(RUN > 16) + uint(RUN > 32) + 7 * uint(RUN > 64);

    EACH_IN_RUN (i) {
        Item item = items[THREAD * RUN + i];
        own_run[i] = THREAD * RUN + i < count ? item : LAST_ITEM;
    }
    UNROLLED (uint level = 0; level < LEVELS; level++) {
        UNROLLED (uint stage = 0; stage < LEVELS; stage++) {
            if (stage <= level)
                merge_stage(1u << level, 1u << (level - min(stage, level)));
        }
    }
}

// How many of the first `wanted` items of the merged runs come from the left one.
uint search_merge_path(Span left, Span right, uint wanted)
{
    uint low = wanted - min(wanted, right.end - right.begin);
    uint high = min(wanted, left.end - left.begin);

    ROLLED (; low < high;) {
        uint middle = (low + high) / 2;
        if (items[left.begin + middle] < items[right.begin + wanted - 1 - middle])
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

Item first_of(Span run)
{
    Item item = items[run.begin];
    return run.begin < run.end ? item : LAST_ITEM;
}

// `left` is always the run that gave the last item, so each step needs only one load.
void merge_into_own_run(Span left, Span right)
{
    Item waiting = first_of(right);

    EACH_IN_RUN (i) {
        Item next = first_of(left);
        bool swaps = waiting < next;
        Span taken = swaps ? right : left;

        own_run[i] = swaps ? waiting : next;
        waiting = swaps ? next : waiting;
        right = swaps ? left : right;
        left = Span(taken.begin + 1, taken.end);
    }
}

// Merges the pair of runs that this thread's items lie in. Each run has this many threads.
void merge_pair(uint run_threads, uint count)
{
    uint begin = (THREAD & ~(2 * run_threads - 1)) * RUN;
    Span left = Span(begin, min(begin + run_threads * RUN, count));
    Span right = Span(left.end, min(left.end + run_threads * RUN, count));
    uint before = THREAD * RUN - begin;
    uint from_left = search_merge_path(left, right, before);

    merge_into_own_run(Span(left.begin + from_left, left.end),
                       Span(right.begin + before - from_left, right.end));
}

// Ends in a barrier.
void put_own_run(bool has_run)
{
    if (has_run) {
        EACH_IN_RUN (i)
            items[THREAD * RUN + i] = own_run[i];
    }
    barrier();
}

// Sorts the first `count` items. Needs a barrier after they were written, and ends in one.
void sort_items(uint count)
{
    bool has_run = THREAD * RUN < count;

    if (has_run)
        sort_own_run(count);
    put_own_run(has_run);

    ROLLED (uint run_threads = 1; run_threads * RUN < count; run_threads *= 2) {
        if (has_run)
            merge_pair(run_threads, count);
        barrier();
        put_own_run(has_run);
    }
}
