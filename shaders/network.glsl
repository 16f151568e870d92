// The bitonic network, in the form whose every comparison puts the lesser key first: a merge opens
// by comparing mirrored positions. Positions past the end then act as the greatest keys without
// being there, so any count will do.
//
// Each key travels with its origin, which breaks ties and finally fetches its value. Between
// kernels the origins lie in the spare keys' memory.

struct Pair {
    uint low;
    uint high;
};

#define origin_at(position) Words(push.route.spare.keys + uint64_t(position) * 4).at[0]

// One of the comparisons of a stage, whose distance is a power of two.
Pair pair_of(uint index, uint distance, bool mirrored)
{
    uint low = 2 * index - (index & (distance - 1));
    return Pair(low, mirrored ? low ^ (2 * distance - 1) : low + distance);
}

bool comes_before(Key key, uint origin, Key other_key, uint other_origin)
{
    Key order = order_of(key);
    Key other_order = order_of(other_key);
    return order < other_order || (order == other_order && origin < other_origin);
}
