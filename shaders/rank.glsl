// Stable ranking by one digit, within a workgroup.
//
// Each subgroup has a counter for every digit value, and takes a run of the keys a row at a time.
// A key's place is then its counter's start plus its rank under that counter.
//
// The includer declares the shared array `stage`, and defines RANK_BITS and FIRST_COUNTER. In a
// portable kernel, ranking also takes the first COUNTERS words of the stage, as ballot boxes.

const uint RANK_RADIX = 1u << RANK_BITS;
const uint COUNTERS = SUBGROUPS * RANK_RADIX;

// Thread t looks after this many digit values, from t times as many.
const uint OWNED_DIGITS = (RANK_RADIX + THREADS - 1) / THREADS;

uint owned_digit(uint i)
{
    return THREAD * OWNED_DIGITS + i;
}

uint counter_of(uint subgroup, uint digit)
{
    return FIRST_COUNTER + subgroup * RANK_RADIX + digit;
}

// Clears this subgroup's counters, which it may then use at once.
void clear_counters()
{
    UNROLLED (uint first = 0; first < RANK_RADIX; first += LANES) {
        if (LANES <= RANK_RADIX || LANE < RANK_RADIX)
            stage[counter_of(SUBGROUP, first + LANE)] = 0;
    }
    lane_barrier();
}

#ifdef PORTABLE
// Ends in a barrier.
void clear_boxes()
{
    for (uint i = THREAD; i < COUNTERS; i += THREADS)
        stage[i] = 0;
    barrier();
}

// Takes the digit's counter and steps it, serving lower lanes first. Ends in a barrier.
uint rank_in_order(uint digit)
{
    uint counter = counter_of(SUBGROUP, digit);
    uint box = counter - FIRST_COUNTER;

    atomicOr(stage[box], 1u << LANE);
    barrier();
    uint peers = stage[box];
    uint rank = stage[counter] + bitCount(peers & ((1u << LANE) - 1));
    barrier();
    if (peers >> LANE == 1) {
        stage[counter] = rank + 1;
        stage[box] = 0;
    }
    barrier();
    return rank;
}
#else
uint count_lanes(uvec4 lanes)
{
    ivec4 counts = bitCount(lanes);
    return counts.x + (LANES > 32 ? counts.y : 0) + (LANES > 64 ? counts.z + counts.w : 0);
}

bool no_lanes(uvec4 lanes)
{
    return (lanes.x | (LANES > 32 ? lanes.y : 0) | (LANES > 64 ? lanes.z | lanes.w : 0)) == 0;
}

uvec4 lanes_with_digit(uint digit)
{
    uvec4 peers = LANES < 32 ? uvec4((1u << (LANES & 31)) - 1) : uvec4(~0u);
    UNROLLED (uint bit = 0; bit < RANK_BITS; bit++) {
        bool set = (digit & (1u << bit)) != 0;
        uvec4 votes = subgroupBallot(set);
        peers &= set ? votes : ~votes;
    }
    return peers;
}

// Takes the digit's counter and steps it, serving lower lanes first.
uint rank_in_order(uint digit)
{
    uint counter = counter_of(SUBGROUP, digit);
    uvec4 peers = lanes_with_digit(digit);
    uint rank = stage[counter] + count_lanes(peers & gl_SubgroupLtMask);

    lane_barrier();
    if (no_lanes(peers & gl_SubgroupGtMask))
        stage[counter] = rank + 1;
    lane_barrier();
    return rank;
}
#endif

// Far quicker, unless many lanes share a digit, but the lanes of a row are served in any order.
uint rank_in_any_order(uint digit, uint one)
{
    return atomicAdd(stage[counter_of(SUBGROUP, digit)], one);
}

// The workgroup's count of each owned digit. Needs a barrier after the ranking.
void total_counters(out uint totals[OWNED_DIGITS])
{
    UNROLLED (uint i = 0; i < OWNED_DIGITS; i++) {
        totals[i] = 0;
        if (owned_digit(i) < RANK_RADIX) {
            UNROLLED (uint subgroup = 0; subgroup < SUBGROUPS; subgroup++)
                totals[i] += stage[counter_of(subgroup, owned_digit(i))];
        }
    }
}

// Turns every counter into its start, and returns the first owned digit's. Ends in a barrier.
uint start_counters(uint totals[OWNED_DIGITS])
{
    uint owned = 0;
    UNROLLED (uint i = 0; i < OWNED_DIGITS; i++)
        owned += totals[i];

    uint first = sum_before(owned);
    uint next = first;
    UNROLLED (uint i = 0; i < OWNED_DIGITS; i++) {
        if (owned_digit(i) < RANK_RADIX) {
            UNROLLED (uint subgroup = 0; subgroup < SUBGROUPS; subgroup++) {
                uint counter = counter_of(subgroup, owned_digit(i));
                uint count = stage[counter];
                stage[counter] = next;
                next += count;
            }
        }
    }
    barrier();
    return first;
}
