// The chained scan: how a tile learns how many keys of each digit value lie in the tiles before it.
//
// Each tile publishes a word for each digit value: first its own count, later the count up to and
// including itself. One word holds both the number and its meaning, so relaxed atomics are enough.
// Passes alternate between two tables, and each clears the one that the next will use.

const uint LINK_EMPTY = 0;
const uint LINK_OWN = 1;            // plus the tile's own count
const uint LINK_INCLUSIVE = 0x10000; // plus the count of this and all earlier tiles

// Reading several predecessors at once hides the trip to memory.
const uint LOOK_AHEAD = 4;

Words links_of(uint pass, uint tile)
{
    return Words(push.table + uint64_t(tile * 2 + pass % 2) * (RADIX * 4));
}

void publish(uint tile, uint digit, uint link)
{
    atomicStore(links_of(push.step, tile).at[digit], link, gl_ScopeDevice, 0, 0);
}

// One digit's walk back along the chain: `sum` covers the tiles from `tiles_left` up to ours.
struct Walk {
    uint tiles_left;
    uint sum;
};

// How often this thread may still find a link unpublished, for all its digits together. Vulkan does
// not promise that another workgroup makes progress while this one waits.
uint polls_left = POLLS;

// Walks until no tile is left, or the next is unpublished and patience has run out. With POLLS of
// 0, which forces the path for late tiles, the first tile of a walk counts as late unseen.
void walk_back(inout Walk walk, uint digit, uint own_tile)
{
    bool patient = POLLS != 0 || walk.tiles_left != own_tile;

    ROLLED (; walk.tiles_left != 0 && patient;) {
        uint links[LOOK_AHEAD];
        UNROLLED (uint i = 0; i < LOOK_AHEAD; i++) {
            uint tile = max(walk.tiles_left, i + 1) - (i + 1);
            links[i] = atomicLoad(links_of(push.step, tile).at[digit], gl_ScopeDevice, 0, 0);
        }
        patient = links[0] != LINK_EMPTY || polls_left != 0;
        polls_left -= uint(links[0] == LINK_EMPTY && patient);

        bool unbroken = true;
        UNROLLED (uint i = 0; i < LOOK_AHEAD; i++) {
            unbroken = unbroken && links[i] != LINK_EMPTY && walk.tiles_left != 0;
            if (unbroken) {
                bool inclusive = links[i] >= LINK_INCLUSIVE;
                walk.sum += links[i] - (inclusive ? LINK_INCLUSIVE : LINK_OWN);
                walk.tiles_left = inclusive ? 0 : walk.tiles_left - 1;
            }
        }
    }
}
