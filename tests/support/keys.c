#include "tests/support/keys.h"

#include "daemon/util.h"
#include "tests/support/order.h"
#include "tests/support/parallel.h"

#define DAY_NS UINT64_C(86400000000000)
#define DAY_START_NS UINT64_C(1760000000000000000)
#define BURST_COUNT_BITS 10

struct source;
typedef uint64_t key_fn(const struct source *source, uint64_t index);

struct source {
    key_fn *key;
    void *keys;
    sortd_key_type type;
    uint32_t size_bytes;
    uint64_t count;
    uint64_t seed;
    uint64_t streams[3]; /* independent seeds, drawn from that one */
};

static uint64_t draw(const struct source *source, unsigned stream, uint64_t index)
{
    return random_word(source->streams[stream], index);
}

/* Scales a random word to 0 .. bound - 1. */
static uint64_t below(uint64_t word, uint64_t bound)
{
    return (uint64_t)((unsigned __int128)word * bound >> 64);
}

/* Rounds towards zero, and gives zero or infinity beyond the normal numbers. */
static uint64_t half_of_float(uint32_t bits)
{
    uint64_t magnitude = max_u64((bits & INT32_MAX) >> 13, (127 - 15) << 10) - ((127 - 15) << 10);

    return (bits >> 16 & 0x8000) | min_u64(magnitude, 0x7c00);
}

static uint64_t from_real(const struct source *source, double wide)
{
    float narrow = (float)wide;
    uint32_t narrow_bits;
    uint64_t wide_bits;

    memcpy(&narrow_bits, &narrow, sizeof narrow);
    memcpy(&wide_bits, &wide, sizeof wide);
    if (source->size_bytes == 2)
        return source->type == SORTD_F16 ? half_of_float(narrow_bits) : narrow_bits >> 16;
    return source->type == SORTD_F32 ? narrow_bits : wide_bits;
}

static uint64_t from_integer(const struct source *source, int64_t value)
{
    return key_is_float(source->type) ? from_real(source, (double)value) : (uint64_t)value;
}

static uint64_t from_time_of_day(const struct source *source, uint64_t ns)
{
    return from_integer(source,
                        (int64_t)(source->size_bytes == 8 ? DAY_START_NS + ns : ns / 1000000));
}

static uint64_t sign_bit(const struct source *source)
{
    return UINT64_C(1) << (8 * source->size_bytes - 1);
}

static uint64_t uniform(const struct source *source, uint64_t index)
{
    return draw(source, 0, index);
}

static uint64_t stamps(const struct source *source, uint64_t index)
{
    return from_time_of_day(source, below(draw(source, 0, index), DAY_NS));
}

/* Burst sizes fall off as 1/rank, and a burst lasts from a millisecond to eight seconds. */
static uint64_t bursts(const struct source *source, uint64_t index)
{
    uint64_t choice = draw(source, 1, index);
    uint64_t burst = (choice >> 32) % (UINT64_C(2) << (choice >> 16) % BURST_COUNT_BITS);
    uint64_t shape = draw(source, 2, burst);
    uint64_t length_ns = UINT64_C(1000000) << shape % 14;

    if ((uint16_t)choice % 10 == 0)
        return stamps(source, index);
    return from_time_of_day(source, below(shape, DAY_NS - length_ns) +
                                        below(draw(source, 0, index), length_ns));
}

static uint64_t skewed(const struct source *source, uint64_t index)
{
    return draw(source, 0, index) & draw(source, 1, index) & draw(source, 2, index);
}

static uint64_t few(const struct source *source, uint64_t index)
{
    return draw(source, 1, draw(source, 0, index) % 16);
}

static uint64_t equal(const struct source *source, uint64_t index)
{
    (void)index;
    return draw(source, 0, 0);
}

static uint64_t sorted(const struct source *source, uint64_t index)
{
    uint64_t half_range = sign_bit(source);
    uint64_t value = index / 2 * (half_range / (source->count / 2 + 1));

    if (key_is_unsigned(source->type))
        return value;
    return from_integer(source, (int64_t)(value - half_range / 2));
}

static uint64_t reversed(const struct source *source, uint64_t index)
{
    return sorted(source, source->count - 1 - index);
}

static uint64_t outlier(const struct source *source, uint64_t index)
{
    if (index == below(draw(source, 1, 0), source->count))
        return from_integer(source, (int64_t)(sign_bit(source) - 2));
    return from_integer(source, (int64_t)(draw(source, 0, index) >> 44));
}

static uint64_t heavy_hitters(const struct source *source, uint64_t index)
{
    uint64_t choice = draw(source, 1, index) % 8;

    return choice < 4 ? draw(source, 2, choice) : uniform(source, index);
}

static uint64_t duplicates(const struct source *source, uint64_t index)
{
    return draw(source, 1, below(draw(source, 0, index), source->count / 8 + 1));
}

static uint64_t small_signed(const struct source *source, uint64_t index)
{
    return from_integer(source, (int64_t)below(draw(source, 0, index), 2001) - 1000);
}

static uint64_t clusters(const struct source *source, uint64_t index)
{
    uint64_t word = draw(source, 0, index);

    return draw(source, 1, word % 64) + (word >> 54);
}

/* By the Box-Muller transform. An integer's deviation is 1/32 of its range. */
static uint64_t normal(const struct source *source, uint64_t index)
{
    double radius = sqrt(-2 * log((double)((draw(source, 0, index) >> 11) + 1) * 0x1p-53));
    double value = radius * cos((double)(draw(source, 1, index) >> 11) * 0x1p-52 * M_PI);

    if (key_is_float(source->type))
        return from_real(source, value);
    return (uint64_t)(int64_t)(value * (double)sign_bit(source) / 16);
}

/* An integer counts as the float of its size. */
static unsigned fraction_bits(const struct source *source)
{
    static const unsigned by_size[] = {[1] = 3, [2] = 10, [4] = 23, [8] = 52};

    return source->type == SORTD_BF16 ? 7 : by_size[source->size_bytes];
}

static uint64_t specials(const struct source *source, uint64_t index)
{
    uint64_t min_normal = UINT64_C(1) << fraction_bits(source);
    uint64_t infinity = sign_bit(source) - min_normal;
    uint64_t fraction = draw(source, 1, index) % min_normal;
    const uint64_t magnitudes[] = {
        0,
        0, /* twice as often, for ties between the signs */
        1,
        fraction, /* subnormals */
        infinity - 1,
        min_normal, /* the ends of the normal numbers */
        infinity,
        infinity + 1, /* and the NaN next to it */
        infinity | min_normal / 2,
        infinity | fraction,
        sign_bit(source) - 1, /* more NaNs */
    };
    uint64_t word = draw(source, 0, index);

    return magnitudes[below(word, ARRAY_LENGTH(magnitudes))] | (word & 1) * sign_bit(source);
}

static uint64_t padding(const struct source *source, uint64_t index)
{
    const uint64_t keys[] = {
        UINT64_MAX, UINT64_MAX, 0, sign_bit(source), sign_bit(source) - 1, uniform(source, index),
    };

    return keys[below(draw(source, 1, index), ARRAY_LENGTH(keys))];
}

static uint64_t rotated(const struct source *source, uint64_t index)
{
    return sorted(source, (index + source->count - source->seed % source->count) % source->count);
}

static uint64_t runs(const struct source *source, uint64_t index)
{
    uint64_t run_count = 2 + source->seed % 17;
    uint64_t length = source->count / run_count + 1;

    return sorted(source, min_u64(index % length * run_count + index / length, source->count - 1));
}

static uint64_t falling(const struct source *source, uint64_t index)
{
    return source->count - index;
}

static uint64_t hot_spots(const struct source *source, uint64_t index)
{
    uint64_t choice = draw(source, 1, index) % 12;

    return choice < 3 ? draw(source, 2, choice) + (uniform(source, index) >> 56)
                      : uniform(source, index);
}

static uint64_t zeros(const struct source *source, uint64_t index)
{
    uint64_t word = draw(source, 0, index);

    return from_integer(source, (int64_t)below(word, 20)) | (word & 1) * sign_bit(source);
}

static uint64_t neighbours(const struct source *source, uint64_t index)
{
    uint64_t word = draw(source, 0, index);

    return draw(source, 1, below(word, source->count / 3 + 1)) + word % 4;
}

static uint64_t sparse_bits(const struct source *source, uint64_t index)
{
    return draw(source, 1, 1) ^ (uniform(source, index) & draw(source, 1, 0));
}

static uint64_t stray_bit(const struct source *source, uint64_t index)
{
    uint64_t key = sparse_bits(source, index);
    uint64_t shared_bit = sign_bit(source);

    while (shared_bit & draw(source, 1, 0))
        shared_bit /= 2;
    return index == below(draw(source, 1, 2), source->count) ? key ^ shared_bit : key;
}

static const struct {
    const char *name;
    key_fn *key;
} distributions[KEYS_DISTRIBUTION_COUNT] = {
    [KEYS_UNIFORM] = {"uniform", uniform},
    [KEYS_STAMPS] = {"stamps", stamps},
    [KEYS_BURSTS] = {"bursts", bursts},
    [KEYS_SKEWED] = {"skewed", skewed},
    [KEYS_FEW] = {"few", few},
    [KEYS_EQUAL] = {"equal", equal},
    [KEYS_SORTED] = {"sorted", sorted},
    [KEYS_REVERSED] = {"reversed", reversed},
    [KEYS_OUTLIER] = {"outlier", outlier},
    [KEYS_HEAVY_HITTERS] = {"heavy-hitters", heavy_hitters},
    [KEYS_DUPLICATES] = {"duplicates", duplicates},
    [KEYS_SMALL_SIGNED] = {"small-signed", small_signed},
    [KEYS_CLUSTERS] = {"clusters", clusters},
    [KEYS_NORMAL] = {"normal", normal},
    [KEYS_SPECIALS] = {"specials", specials},
    [KEYS_PADDING] = {"padding", padding},
    [KEYS_ROTATED] = {"rotated", rotated},
    [KEYS_HOT_SPOTS] = {"hot-spots", hot_spots},
    [KEYS_ZEROS] = {"zeros", zeros},
    [KEYS_NEIGHBOURS] = {"neighbours", neighbours},
    [KEYS_RUNS] = {"runs", runs},
    [KEYS_FALLING] = {"falling", falling},
    [KEYS_SPARSE_BITS] = {"sparse-bits", sparse_bits},
    [KEYS_STRAY_BIT] = {"stray-bit", stray_bit},
};

const char *keys_name(enum distribution distribution)
{
    return distributions[distribution].name;
}

static void fill_range(void *context, uint64_t begin, uint64_t end)
{
    const struct source *source = context;

    for (uint64_t i = begin; i < end; i++)
        element_set(source->keys, source->size_bytes, i, source->key(source, i));
}

void keys_generate(void *keys, sortd_key_type type, uint64_t count, enum distribution distribution,
                   uint64_t seed)
{
    struct source source = {
        distributions[distribution].key, keys, type, key_size(type), count, .seed = seed};

    for (size_t i = 0; i < ARRAY_LENGTH(source.streams); i++)
        source.streams[i] = random_word(seed, i);
    parallel_for(count, fill_range, &source);
}

static uint64_t position(const struct source *source, uint64_t index)
{
    (void)source;
    return index;
}

void keys_number(void *positions, uint32_t size_bytes, uint64_t count)
{
    struct source source = {.key = position, .keys = positions, .size_bytes = size_bytes};

    parallel_for(count, fill_range, &source);
}
