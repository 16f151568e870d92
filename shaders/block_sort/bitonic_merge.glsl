// The first merges of merge_sort.glsl, by a bitonic network across a subgroup's lanes. That makes
// more comparisons than a merge in shared memory, but has none of its bank conflicts.

// The lanes whose runs the network merges; with more, its comparisons cost more than they save.
// RUN must divide 18, since a run is split in two at most once, and in three at most twice.
const uint NETWORK_LANES = 18 % RUN != 0 ? 1 : LANES < 8 ? LANES : 8;

// A bitonic sequence rises and then falls, or is a rotation of one that does. This cuts each one of
// `size` items into two or three parts, if it divides so. They are bitonic too, and in order.
void split_bitonic(uint size, uint parts)
{
    uint distance = size / parts;

    EACH_IN_RUN (i) {
        if (size % parts == 0 && i % size < distance) {
            compare_exchange(i, (i + distance) % RUN);
            if (parts == 3) {
                compare_exchange((i + distance) % RUN, (i + 2 * distance) % RUN);
                compare_exchange(i, (i + distance) % RUN);
            }
        }
    }
}

void sort_own_bitonic_run()
{
    const uint ODD_PART = RUN % 2 == 0 ? RUN / 2 : RUN;

    split_bitonic(RUN, 2);
    split_bitonic(ODD_PART, 3);
    if (ODD_PART == 9)
        split_bitonic(3, 3);
}

Item item_of_lane(Item item, uint lane_mask)
{
    return pack64(subgroupShuffleXor(unpack32(item), lane_mask));
}

// Merges pairs of runs of this many lanes. Each item first meets its mirror image in the pair,
// which leaves two bitonic halves.
void merge_across_lanes(uint run_lanes)
{
    bool keeps_greater = (LANE & run_lanes) != 0;

    UNROLLED (uint i = 0; i < (RUN + 1) / 2; i++) {
        Item front = own_run[i];
        Item back = own_run[RUN - 1 - i];
        Item other_front = item_of_lane(front, 2 * run_lanes - 1);
        Item other_back = item_of_lane(back, 2 * run_lanes - 1);

        own_run[i] = pick(front, other_back, other_back < front != keeps_greater);
        own_run[RUN - 1 - i] = pick(back, other_front, other_front < back != keeps_greater);
    }
    ROLLED (uint distance = run_lanes / 2; distance > 0; distance /= 2) {
        keeps_greater = (LANE & distance) != 0;
        EACH_IN_RUN (i) {
            Item other = item_of_lane(own_run[i], distance);
            own_run[i] = pick(own_run[i], other, other < own_run[i] != keeps_greater);
        }
    }
    sort_own_bitonic_run();
}
