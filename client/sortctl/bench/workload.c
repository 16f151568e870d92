/* Generates the bench's keys, values and segment offsets, straight into buffers. */
#include "client/sortctl/bench/workload.h"

#include "client/sortctl/base/key_kind.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/jobs/connect.h"
#include "client/sortctl/numbers/convert.h"

#define DAY_NS UINT64_C(86400000000000)
#define DAY_BEGINS_NS (20000 * DAY_NS)
#define NS_PER_MS 1000000
#define FEW_VALUES 16

/*
 * The bits of the key that is nearest to a whole number below limit. An 8- or 16-bit type that
 * cannot hold them all gives each of its own an equal share, so that their order is kept.
 */
static uint64_t key_from_value(sortd_key_type type, uint64_t value, uint64_t limit)
{
    uint64_t room = key_kind_of(type) == KIND_UNSIGNED ? key_mask(type) + 1 : key_sign_bit(type);

    if (sortd_key_size(type) <= 2 && limit > room)
        value = value * room / limit;
    return key_kind_of(type) == KIND_FLOAT ? double_to_key((double)value, type) : value;
}

static uint64_t uniform_key(const struct bench_workload *workload, uint64_t position)
{
    return random_word(workload->seed, position);
}

/* Nanoseconds do not fit 32 bits, so smaller keys count the day's milliseconds. */
static uint64_t stamp_key(const struct bench_workload *workload, uint64_t position)
{
    uint64_t ns = random_word(workload->seed, position) % DAY_NS;

    if (sortd_key_size(workload->type) == sizeof ns)
        return key_from_value(workload->type, DAY_BEGINS_NS + ns, UINT64_MAX);
    return key_from_value(workload->type, ns / NS_PER_MS, DAY_NS / NS_PER_MS);
}

static uint64_t skewed_key(const struct bench_workload *workload, uint64_t position)
{
    return random_word(workload->seed, 3 * position) &
           random_word(workload->seed, 3 * position + 1) &
           random_word(workload->seed, 3 * position + 2);
}

static uint64_t sorted_key(const struct bench_workload *workload, uint64_t position)
{
    return key_from_value(workload->type, position, workload->count);
}

static uint64_t few_key(const struct bench_workload *workload, uint64_t position)
{
    return random_word(0, random_word(workload->seed, position) % FEW_VALUES);
}

static const struct {
    const char *name;
    uint64_t (*key)(const struct bench_workload *workload, uint64_t position);
} distributions[] = {
    {"uniform", uniform_key}, {"stamps", stamp_key}, {"skewed", skewed_key},
    {"sorted", sorted_key},   {"few", few_key},
};

const char *distribution_name(unsigned distribution)
{
    return distribution < ARRAY_LENGTH(distributions) ? distributions[distribution].name : NULL;
}

uint64_t workload_key(const struct bench_workload *workload, uint64_t position)
{
    uint64_t bits = distributions[workload->distribution].key(workload, position);

    return bits & key_mask(workload->type);
}

static int produce_keys(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct bench_workload *workload = context;
    size_t size = sortd_key_size(workload->type);
    uint64_t first = position_bytes / size;

    for (size_t i = 0, count = size_bytes / size; i < count; i++)
        key_set(piece, size, i, workload_key(workload, first + i));
    return 0;
}

static int produce_values(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    size_t size = ((const struct bench_workload *)context)->value_size_bytes;
    uint64_t first = position_bytes / size;

    for (size_t i = 0, count = size_bytes / size; i < count; i++)
        word_set(piece, size, i, first + i);
    return 0;
}

static int produce_offsets(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    const struct bench_workload *workload = context;
    uint64_t first = position_bytes / sizeof first;
    uint64_t *offsets = piece;

    for (size_t i = 0, count = size_bytes / sizeof *offsets; i < count; i++)
        offsets[i] = MIN((first + i) * workload->segment_size, workload->count);
    return 0;
}

uint64_t workload_result_stride(const struct bench_workload *workload)
{
    uint64_t size = workload->segment_size ? workload->segment_size : workload->count;

    return workload->top_count ? MIN(workload->top_count, size) : size;
}

uint64_t workload_result_count(const struct bench_workload *workload)
{
    uint64_t size = workload->segment_size ? workload->segment_size : workload->count;
    uint64_t stride = workload_result_stride(workload);

    return workload->count / size * stride + MIN(workload->count % size, stride);
}

uint64_t workload_result_room(const struct bench_workload *workload)
{
    uint64_t segments = MAX(workload_segment_count(workload), 1);

    if (!workload->top_count || workload->top_count > workload->count / segments)
        return workload->count;
    return workload->top_count * segments;
}

uint64_t workload_segment_count(const struct bench_workload *workload)
{
    return workload->segment_size ? howmany(workload->count, workload->segment_size) : 0;
}

static void fill(const struct bench_workload *workload, sortd_client *client, sortd_buffer *buffer,
                 sortd_piece_fn *produce)
{
    if (buffer)
        require(client, sortd_buffer_fill(buffer, 0, sortd_buffer_size(buffer),
                                          SORTD_STREAM_ANY_ORDER, produce, (void *)workload));
}

void workload_generate(const struct bench_workload *workload, sortd_client *client,
                       struct bench_arrays arrays)
{
    fill(workload, client, arrays.keys, produce_keys);
    fill(workload, client, arrays.values, produce_values);
    fill(workload, client, arrays.offsets, produce_offsets);
}
