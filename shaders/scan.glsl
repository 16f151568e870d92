// A prefix sum over the workgroup, for any number of subgroups of any width.

shared uint subgroup_sums[SUBGROUPS];

// The sum of the values of all earlier threads. Holds one barrier; put another between two calls.
uint sum_before(uint value)
{
    uint inclusive = subgroupInclusiveAdd(value);
    if (LANE == LANES - 1)
        subgroup_sums[SUBGROUP] = inclusive;
    barrier();

    uint earlier = 0;
    UNROLLED (uint first = 0; first < SUBGROUPS; first += LANES) {
        if (first + LANE < SUBGROUP)
            earlier += subgroup_sums[first + LANE];
    }
    return subgroupAdd(earlier) + inclusive - value;
}
