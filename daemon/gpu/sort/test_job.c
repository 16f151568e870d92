#include "daemon/gpu/sort/test_job.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/gpu/sort/operations/segment_classes.h"
#include "daemon/util.h"

/* An empty segment, two tiny ones, two for each class of medium ones, and a long one. */
#define OFFSET_COUNT (5 + 2 * MEDIUM_CLASSES)

/* Enough tiles and chunks for a chain, and for a bucket that no chunk can hold. */
#define TILES 4

/* More than a bin of a chunk may hold. */
#define CLUSTER_KEYS 40

/* Few enough to pack into two digits, and so far apart that packing takes each of its steps. */
#define SPARSE_BITS UINT64_C(0x2100140024484313)

/* Enough for a top-k to select, and not just sort. */
#define TOP_TILES 13

/* Few enough for a threshold, and for a segment's filter. */
#define FEW_WANTED 3

static bool selects(const struct plan *path)
{
    return path->operation->id == OPERATION_TOP || path->operation->id == OPERATION_SEGMENT_TOPS;
}

static bool has_segments(const struct plan *path)
{
    return path->operation->id == OPERATION_SEGMENTS ||
           path->operation->id == OPERATION_SEGMENT_TOPS;
}

/* Of any segment but the last, which takes the rest of the keys. */
static uint64_t segment_size(const struct plan *path, unsigned index)
{
    static const uint64_t first_sizes[] = {0, 7, TINY_SEGMENT};

    if (index < ARRAY_LENGTH(first_sizes))
        return first_sizes[index];
    index -= ARRAY_LENGTH(first_sizes);
    return index % 2 ? segments_max_keys(index / 2, path) : TINY_SEGMENT + 1;
}

static uint64_t short_segments_keys(const struct plan *path)
{
    uint64_t keys = 0;

    for (unsigned i = 0; i < OFFSET_COUNT - 2; i++)
        keys += segment_size(path, i);
    return keys;
}

/* The most keys that the path takes, or several tiles' worth. The last tile is partial. */
static uint64_t count_for(const struct plan *path, const struct tuning *tuning,
                          const struct test_round *round)
{
    const struct tile_sizes *sizes = path->set->sizes;
    uint64_t chunk = max_u64(chunk_capacity(sizes), BITONIC_BLOCK);
    uint64_t tile = max_u64(max_u64(pass_tile_keys(sizes), tuning_scan_tile(tuning, sizes)), chunk);

    if (path->method == &one_block_method)
        return BITONIC_BLOCK - 1;
    if (path->method == &one_chunk_method)
        return chunk_capacity(sizes) - 1;
    if (round->has_short_segments)
        return short_segments_keys(path);
    if (path->method->add_remainder && path->operation->id == OPERATION_SORT)
        return max_u64((uint64_t)round->chunks * chunk_capacity(sizes), TILES * tile) + 1;
    return max_u64(TILES * tile, selects(path) ? TOP_TILES * chunk : 0) + 1;
}

static struct array add_array(struct buffer *buffer, uint64_t size_bytes)
{
    struct array array = {size_bytes ? buffer : NULL, buffer->size_bytes, size_bytes};

    buffer->size_bytes += round_up(size_bytes, sizeof(uint64_t));
    return array;
}

void test_job_init(struct test_job *test, const struct plan *path, const struct tuning *tuning,
                   const struct test_round *round)
{
    struct record_format format = path->set->format;
    uint64_t count = count_for(path, tuning, round);
    struct job *job = &test->job;

    test->buffer = (struct buffer){.kind = BUFFER_SHARED};
    *job = (struct job){
        .algorithm = round->is_typical ? ALGORITHM_AUTO : path->method->algorithm,
        .count = count,
        .descending = round->is_descending,
        .bit_high = 8 * format.key_bytes,
        .value_size_bytes = format.value_bytes,
        .indices_in_segment = has_segments(path) && format.value_bytes && !round->is_typical,
        .is_top = selects(path),
    };
    if (job->is_top)
        job->top_count = round->is_typical ? FEW_WANTED : count / 64 + 1;
    if (has_segments(path))
        job->segments = add_array(&test->buffer, OFFSET_COUNT * sizeof(uint64_t));
    while (key_traits[job->key_type].size_bytes != format.key_bytes ||
           key_traits[job->key_type].encoding != (format.float_keys ? KEY_FLOAT : KEY_UNSIGNED))
        job->key_type++;

    job->keys = add_array(&test->buffer, count * format.key_bytes);
    job->values = add_array(&test->buffer, round->is_typical ? count * format.value_bytes : 0);
    job->keys_out = add_array(&test->buffer, job_output_count(job) * format.key_bytes);
    job->values_out = add_array(&test->buffer, job_output_count(job) * format.value_bytes);
}

static uint64_t random_bits(uint64_t seed)
{
    uint64_t bits = (seed + 1) * UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    return bits ^ bits >> 32;
}

/*
 * With no NaN, a pass may rank by atomics. With few values in the lowest digit, the next pass has
 * runs of ties that end within a tile. The keys come in close pairs, which a chunk ranks again.
 */
static uint64_t paired_key(uint64_t position, uint64_t sign)
{
    return (random_bits(position / 2) & ~(sign >> 1) & ~UINT64_C(0xff)) | (~position & 1) |
           (random_bits(~position) & 0x7e & -(position / 2 % 2));
}

/* A third of these fall in one bucket. Some tie in groups too large for a bin, or for a chunk. */
static uint64_t crowded_key(uint64_t position, uint64_t sign)
{
    if (position % 3 == 0)
        return sign >> 2 | (random_bits(position) & 0xfff);
    if (position % 24 == 1 || position % 48 == 2)
        return position % 24 == 1 ? sign >> 3 : 0;
    return random_bits(position);
}

static uint64_t key_at(uint64_t position, uint64_t count, uint32_t key_bits, enum test_keys keys)
{
    uint64_t sign = UINT64_C(1) << (key_bits - 1);

    switch (keys) {
    case TEST_KEYS_PAIRS:
        return paired_key(position, sign);
    case TEST_KEYS_CROWDED:
        return crowded_key(position, sign);
    case TEST_KEYS_SPARSE_BITS:
        return random_bits(position) & SPARSE_BITS;
    case TEST_KEYS_CLUSTERS:
        return random_bits(position % (count / CLUSTER_KEYS)) ^ (random_bits(~position) & 0xff);
    case TEST_KEYS_HALF_EQUAL:
        return position % 2 ? sign >> 2 : random_bits(position);
    case TEST_KEYS_FALLING:
        return (sign >> 1) - position;
    case TEST_KEYS_FALLING_IN_THREES:
        return (sign >> 1) - position / 3;
    case TEST_KEYS_RUNS:
        break;
    }
    return position % (count / 3 + 1) * (sign / count);
}

static void set_element(const struct array *array, uint32_t size_bytes, uint64_t index,
                        uint64_t value)
{
    if (size_bytes == sizeof(uint32_t))
        ((uint32_t *)array_host(array))[index] = value;
    else
        ((uint64_t *)array_host(array))[index] = value;
}

static uint64_t element(const struct array *array, uint32_t size_bytes, uint64_t index)
{
    return size_bytes == sizeof(uint32_t) ? ((const uint32_t *)array_host(array))[index]
                                          : ((const uint64_t *)array_host(array))[index];
}

/* This many keys at each end lie outside all segments. */
static void fill_offsets(const struct job *job, const struct plan *path, uint64_t outside)
{
    uint64_t *offsets = array_host(&job->segments);
    uint64_t end = job->count - outside;

    offsets[0] = outside;
    for (unsigned i = 1; i < OFFSET_COUNT - 1; i++)
        offsets[i] = min_u64(offsets[i - 1] + segment_size(path, i - 1), end);
    offsets[OFFSET_COUNT - 1] = end;
}

void test_job_fill(const struct test_job *test, const struct plan *path,
                   const struct test_round *round)
{
    const struct job *job = &test->job;

    memset(test->buffer.host, 0, test->buffer.size_bytes);
    for (uint64_t i = 0; i < job->count; i++) {
        set_element(&job->keys, path->set->format.key_bytes, i,
                    key_at(i, job->count, job->bit_high, round->keys));
        if (job->values.buffer)
            set_element(&job->values, job->value_size_bytes, i, random_bits(~i));
    }
    if (job->segments.buffer)
        fill_offsets(job, path, !round->has_short_segments);
}

static double float_at(const struct job *job, uint32_t position)
{
    const void *keys = array_host(&job->keys);

    return job->bit_high == 32 ? ((const float *)keys)[position] : ((const double *)keys)[position];
}

/* By C's own comparisons, so that it shares nothing with the kernels. */
static int compare_keys(const struct job *job, uint32_t a, uint32_t b)
{
    int direction = job->descending ? -1 : 1;

    if (key_traits[job->key_type].encoding == KEY_FLOAT) {
        double x = float_at(job, a), y = float_at(job, b);

        return isunordered(x, y) ? !isnan(y) - !isnan(x) : direction * ((x > y) - (x < y));
    }

    uint64_t x = element(&job->keys, job->bit_high / 8, a);
    uint64_t y = element(&job->keys, job->bit_high / 8, b);
    return direction * ((x > y) - (x < y));
}

/* Where a record of the result comes from. */
struct origin {
    uint32_t position;
    uint32_t segment_start; /* or 0 outside all segments */
};

static int compare_origins(const void *left, const void *right, void *job)
{
    uint32_t a = ((const struct origin *)left)->position;
    uint32_t b = ((const struct origin *)right)->position;
    int by_key = compare_keys(job, a, b);

    return by_key ? by_key : (a > b) - (a < b);
}

/* Returns how many records the result has. */
static uint64_t argsort(const struct job *job, struct origin *origins)
{
    const uint64_t whole[] = {0, job->count};
    const uint64_t *offsets = job->segments.buffer ? array_host(&job->segments) : whole;
    size_t offset_count = job->segments.buffer ? OFFSET_COUNT : ARRAY_LENGTH(whole);
    uint64_t kept = 0;

    for (uint32_t i = 0; i < job->count; i++)
        origins[i] = (struct origin){i, 0};
    for (size_t i = 1; i < offset_count; i++) {
        struct origin *segment = origins + offsets[i - 1];
        uint64_t size = offsets[i] - offsets[i - 1];

        qsort_r(segment, size, sizeof *segment, compare_origins, (void *)job);
        for (uint64_t rank = 0; rank < size; rank++) {
            segment[rank].segment_start = offsets[i - 1];
            if (rank < job->top_count)
                origins[kept++] = segment[rank];
        }
    }
    return job->is_top ? kept : job->count;
}

static bool holds_record(const struct job *job, uint64_t index, struct origin origin)
{
    uint32_t key_bytes = job->bit_high / 8;
    uint32_t value_bytes = job->value_size_bytes;
    uint64_t value = origin.position - (job->indices_in_segment ? origin.segment_start : 0);

    if (job->values.buffer)
        value = element(&job->values, value_bytes, origin.position);
    return element(&job->keys_out, key_bytes, index) ==
               element(&job->keys, key_bytes, origin.position) &&
           (!value_bytes || element(&job->values_out, value_bytes, index) == value);
}

bool test_job_check(const struct test_job *test, struct error *error)
{
    const struct job *job = &test->job;
    struct origin *origins = error_calloc(job->count * sizeof *origins, error);
    uint64_t right = 0;

    if (!origins)
        return false;

    uint64_t count = argsort(job, origins);
    while (right < count && holds_record(job, right, origins[right]))
        right++;
    free(origins);
    return right == count ||
           error_set(error, ERROR_VERIFY_FAILED,
                     "a sort of %" PRIu64 " %s keys is wrong at position %" PRIu64, job->count,
                     key_traits[job->key_type].name, right);
}
