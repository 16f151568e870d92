#include "client/sortctl/bench/workload.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/sort/connect.h"

#define DAY_NS UINT64_C(86400000000000)
#define DAY_BEGINS_NS (20000 * DAY_NS)
#define NS_PER_MS 1000000
#define FEW_VALUES 16

/* A result is fetched and checked this many keys at a time. */
#define SLICE_KEYS (16 * MIB)
#define CHECK_GRAIN (64 * KIB)

/* Word number index of the SplitMix64 sequence that starts at seed. */
static inline uint64_t random_word(uint64_t seed, uint64_t index)
{
    uint64_t word = seed + (index + 1) * 0x9e3779b97f4a7c15;

    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

static bool is_narrow(sortd_key_type type)
{
    return type == SORTD_U32 || type == SORTD_I32 || type == SORTD_F32;
}

union key {
    uint64_t bits;
    float f32;
    double f64;
};

/* The bits of the key that is nearest to a whole number. */
static uint64_t key_from_value(sortd_key_type type, uint64_t value)
{
    union key key = {value};

    if (type == SORTD_F32)
        key.f32 = (float)value;
    else if (type == SORTD_F64)
        key.f64 = (double)value;
    return key.bits;
}

static uint64_t uniform_key(const struct workload *workload, uint64_t position)
{
    return random_word(workload->seed, position);
}

/* Nanoseconds do not fit 32 bits, so those keys count the day's milliseconds. */
static uint64_t stamp_key(const struct workload *workload, uint64_t position)
{
    uint64_t ns = random_word(workload->seed, position) % DAY_NS;

    return key_from_value(workload->type,
                          is_narrow(workload->type) ? ns / NS_PER_MS : DAY_BEGINS_NS + ns);
}

static uint64_t skewed_key(const struct workload *workload, uint64_t position)
{
    return random_word(workload->seed, 3 * position) &
           random_word(workload->seed, 3 * position + 1) &
           random_word(workload->seed, 3 * position + 2);
}

static uint64_t sorted_key(const struct workload *workload, uint64_t position)
{
    return key_from_value(workload->type, position);
}

static uint64_t few_key(const struct workload *workload, uint64_t position)
{
    return random_word(0, random_word(workload->seed, position) % FEW_VALUES);
}

static const struct {
    const char *name;
    uint64_t (*key)(const struct workload *workload, uint64_t position);
} distributions[] = {
    {"uniform", uniform_key}, {"stamps", stamp_key}, {"skewed", skewed_key},
    {"sorted", sorted_key},   {"few", few_key},
};

const char *distribution_name(unsigned distribution)
{
    return distribution < ARRAY_LENGTH(distributions) ? distributions[distribution].name : NULL;
}

static uint64_t key_at(const struct workload *workload, uint64_t position)
{
    uint64_t bits = distributions[workload->distribution].key(workload, position);

    return is_narrow(workload->type) ? (uint32_t)bits : bits;
}

static int produce_keys(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct workload *workload = context;
    size_t size = sortd_key_size(workload->type);
    uint64_t first = position_bytes / size;

    for (size_t i = 0, count = size_bytes / size; i < count; i++)
        word_set(piece, size, i, key_at(workload, first + i));
    return 0;
}

static int produce_values(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    size_t size = ((const struct workload *)context)->value_size_bytes;
    uint64_t first = position_bytes / size;

    for (size_t i = 0, count = size_bytes / size; i < count; i++)
        word_set(piece, size, i, first + i);
    return 0;
}

void workload_generate(const struct workload *workload, sortd_client *client, struct arrays arrays)
{
    require(client,
            sortd_buffer_fill(arrays.keys, 0, workload->count * sortd_key_size(workload->type),
                              SORTD_STREAM_ANY_ORDER, produce_keys, (void *)workload));
    if (arrays.values)
        require(client,
                sortd_buffer_fill(arrays.values, 0, workload->count * workload->value_size_bytes,
                                  SORTD_STREAM_ANY_ORDER, produce_values, (void *)workload));
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_floats(double a, double b)
{
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : COMPARE(a, b);
}

static int compare_keys(sortd_key_type type, union key a, union key b)
{
    switch (type) {
    case SORTD_I32:
        return COMPARE((int32_t)a.bits, (int32_t)b.bits);
    case SORTD_I64:
        return COMPARE((int64_t)a.bits, (int64_t)b.bits);
    case SORTD_F32:
        return compare_floats(a.f32, b.f32);
    case SORTD_F64:
        return compare_floats(a.f64, b.f64);
    default:
        return COMPARE(a.bits, b.bits);
    }
}

/* Part of a result. Each slice but the first starts with the last key of the one before. */
struct slice {
    const struct workload *workload;
    uint64_t first;
    struct region keys;
    struct region values;
    _Atomic uint64_t balance; /* hashes of the result's keys, less those of the input's */
};

__attribute__((noreturn)) static void die_wrong(uint64_t rank, const char *fault)
{
    die(EXIT_DAEMON, "wrong result: the key at position %" PRIu64 " %s", rank, fault);
}

static void check_range(void *context, size_t begin, size_t end)
{
    struct slice *slice = context;
    const struct workload *workload = slice->workload;
    size_t key_size = sortd_key_size(workload->type);
    size_t value_size = workload->value_size_bytes;
    uint64_t balance = 0;

    for (size_t i = MAX(begin, slice->first > 0); i < end; i++) {
        uint64_t rank = slice->first + i;
        union key key = {word_get(slice->keys.data, key_size, i)};
        union key before = {word_get(slice->keys.data, key_size, i - (i > 0))};
        int order = i ? compare_keys(workload->type, before, key) : -1;

        if (order > 0)
            die_wrong(rank, "is out of order");
        balance += random_word(key.bits, 0) - random_word(key_at(workload, rank), 0);
        if (!value_size)
            continue;

        uint64_t value = word_get(slice->values.data, value_size, i);

        if (value >= workload->count || key_at(workload, value) != key.bits)
            die_wrong(rank, "has lost its value");
        if (order == 0 && value <= word_get(slice->values.data, value_size, i - 1))
            die_wrong(rank, "has passed an equal one");
    }
    slice->balance += balance;
}

static void fetch(sortd_client *client, sortd_buffer *buffer, uint64_t first, size_t count,
                  size_t size, struct region *to)
{
    if (buffer)
        require(client, sortd_buffer_read(buffer, first * size, region_reserve(to, count * size),
                                          count * size));
}

void workload_check(const struct workload *workload, sortd_client *client, struct arrays arrays)
{
    struct slice slice = {.workload = workload};

    do {
        size_t count = MIN(SLICE_KEYS, workload->count - slice.first);

        fetch(client, arrays.keys, slice.first, count, sortd_key_size(workload->type), &slice.keys);
        fetch(client, arrays.values, slice.first, count, workload->value_size_bytes, &slice.values);
        parallel_for(count, CHECK_GRAIN, check_range, &slice);
        slice.first += count - 1;
    } while (slice.first + 1 < workload->count);

    if (slice.balance)
        die(EXIT_DAEMON, "wrong result: the keys that came back are not those that were sent");
    region_deinit(&slice.keys);
    region_deinit(&slice.values);
}
