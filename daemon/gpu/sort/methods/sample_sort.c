#include "daemon/gpu/sort/methods/sample_sort.h"

#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/* Buckets of this fraction of a chunk pack well, and are seldom too large for one. */
#define BUCKETS_PER_CHUNK 4

/* With more keys than this many chunks to a bucket, merging its pieces costs more than a pass. */
#define MAX_CHUNKS_PER_BUCKET 2

/* Each level samples at most one key in this many, and at most MAX_DRAWS chunks of a parent. */
#define KEYS_PER_SAMPLE 48
#define MAX_DRAWS 16

#define MAX_SPLIT_STRIP_TILES 8

struct level {
    uint32_t index;
    uint32_t parents;
    uint32_t child_bits;
};

bool sample_sort_suits(uint64_t count, const struct tile_sizes *sizes)
{
    uint64_t max_chunks = (uint64_t)MAX_CHILDREN * MAX_CHILDREN * MAX_CHUNKS_PER_BUCKET;

    return sizes->splitters_from != 0 && count >= sizes->splitters_from &&
           count <= max_chunks * chunk_capacity(sizes);
}

/* The first level gets the smaller share of the bits, since each of its children costs a sample. */
static struct level level_of(uint32_t index, uint64_t count, uint32_t max_bits,
                             const struct tile_sizes *sizes)
{
    uint32_t bits = SPLIT_LEVELS;

    while (bits < SPLIT_LEVELS * max_bits &&
           (uint64_t)chunk_capacity(sizes) << bits < count * BUCKETS_PER_CHUNK)
        bits++;
    if (index == 0)
        return (struct level){0, 1, bits / 2};
    return (struct level){1, 1U << bits / 2, bits - bits / 2};
}

/* Long strips leave fewer counts to sum, but there must be enough to fill the device. */
static uint32_t strip_tiles_for(uint64_t tiles, const struct dispatch_list *list)
{
    if (list->switches.splits_finely)
        return MAX_SPLIT_STRIP_TILES;
    return min_u64(divide_up(tiles, list->tuning->filling_groups), MAX_SPLIT_STRIP_TILES);
}

/* Each parent may end in a strip that is nearly empty. */
uint64_t sample_sort_bytes(uint64_t count, const struct tuning *tuning,
                           const struct tile_sizes *sizes)
{
    uint64_t tiles = divide_up(count, pass_tile_keys(sizes));
    uint64_t short_strips = level_of(1, count, MAX_SPLIT_BITS, sizes).parents + 1;
    uint64_t strips = max_u64(tuning->filling_groups, tiles / MAX_SPLIT_STRIP_TILES) + short_strips;
    uint64_t tile_bytes = SPLIT_TILE_BYTES((uint64_t)sizes->workgroup, sizes->keys_per_thread);

    return SPLIT_STRIPS_OFFSET + strips * SPLIT_STRIP_BYTES +
           (tiles + short_strips * MAX_SPLIT_STRIP_TILES) * tile_bytes;
}

static struct level begin_level(struct dispatch_list *list, uint32_t index)
{
    struct level level =
        level_of(index, list->push.count, list->switches.split_bits, list->set->sizes);

    if (list->switches.splits_finely && index == SPLIT_LEVELS - 1)
        level.child_bits = MAX_SPLIT_BITS;
    list->push.table = list->levels_address;
    list->push.step = index;
    list->push.begin = level.child_bits;
    return level;
}

static void add_draws(struct dispatch_list *list, struct level level, uint32_t stage,
                      uint32_t draws)
{
    list->push.strips = draws;
    list->push.end = stage + DRAW_STAGES * level.parents;
    dispatch_list_add(list, KERNEL_CHOOSE_SPLITTERS, level.parents * draws);
}

/* Only buckets that come near a chunk's size need a large sample to stay below it. */
static void add_splitters(struct dispatch_list *list, uint32_t index)
{
    struct level level = begin_level(list, index);
    uint64_t chunks = list->push.count / chunk_capacity(list->set->sizes);
    uint32_t draws = min_u64(chunks / level.parents / KEYS_PER_SAMPLE, MAX_DRAWS);

    if (draws < 2 || 2 * chunks < UINT64_C(1) << SPLIT_LEVELS * list->switches.split_bits) {
        add_draws(list, level, DRAW_WHOLE, 1);
    } else {
        trace_path(list->tuning, "large sample");
        add_draws(list, level, DRAW_PART, draws);
        add_draws(list, level, DRAW_TOGETHER, 1);
    }
}

/* Sets their length, and returns the most strips that the level can have. */
static uint32_t cut_into_strips(struct dispatch_list *list, struct level level)
{
    uint32_t tiles = divide_up(list->push.count, pass_tile_keys(list->set->sizes));

    list->push.strips = strip_tiles_for(tiles, list);
    return divide_up(tiles, list->push.strips) + level.parents - 1;
}

static void add_partition(struct dispatch_list *list, uint32_t index)
{
    struct level level = begin_level(list, index);
    uint32_t strips = cut_into_strips(list, level);

    list->push.end = level.parents;
    dispatch_list_add(list, KERNEL_CLASSIFY_KEYS, strips);
    if (index == 0)
        dispatch_list_add(list, KERNEL_SUM_STRIPS, 1U << level.child_bits);
    dispatch_list_add(list, KERNEL_SCAN_CHILDREN, level.parents);
    dispatch_list_add_indirect(list, KERNEL_PARTITION, strips * list->push.strips,
                               offsetof(State, partition_grids[index]));
}

void add_first_splitters(struct dispatch_list *list)
{
    add_splitters(list, 0);
}

void add_split_levels(struct dispatch_list *list)
{
    add_partition(list, 0);
    add_splitters(list, 1);
    add_partition(list, 1);
}

void add_equal_buckets(struct dispatch_list *list)
{
    Buffers buffers = list->push.buffers;
    uint32_t strips = cut_into_strips(list, begin_level(list, SPLIT_LEVELS - 1));

    list->push.buffers = (Buffers){.from = buffers.to, .to = list->output};
    dispatch_list_add(list, KERNEL_COPY_EQUAL, strips);
    list->push.buffers = buffers;
}
