#include "daemon/gpu/sort/test_job.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/util.h"

/* An empty segment, two tiny ones, two for each class of medium ones, and a long one. */
#define OFFSET_COUNT (5 + 2 * MEDIUM_CLASSES)

/* Enough tiles and chunks for a chain, and for a bucket that no chunk can hold. */
#define TILES 4

/* Enough for a top-k to select, and not just sort. */
#define TOP_TILES 10

/* The most keys that the path takes, or several tiles' worth. The last tile is partial. */
static uint64_t count_for(const struct plan *path, const struct tuning *tuning)
{
    const struct tile_sizes *sizes = path->set->sizes;
    uint64_t chunk = max_u64(chunk_capacity(sizes), BITONIC_BLOCK);
    uint64_t tile = max_u64(max_u64(pass_tile_keys(sizes), tuning_scan_tile(tuning, sizes)), chunk);

    if (path->method == &one_block_method)
        return BITONIC_BLOCK - 1;
    if (path->method == &one_chunk_method)
        return chunk_capacity(sizes) - 1;
    return max_u64(TILES * tile, path->operation->id == OPERATION_TOP ? TOP_TILES * chunk : 0) + 1;
}

/* Only a method with a remainder has a path for reversed keys. */
unsigned test_job_rounds(const struct plan *path)
{
    return path->method->add_remainder ? 4 : 2;
}

static struct array add_array(struct buffer *buffer, uint64_t size_bytes)
{
    struct array array = {size_bytes ? buffer : NULL, buffer->size_bytes, size_bytes};

    buffer->size_bytes += round_up(size_bytes, sizeof(uint64_t));
    return array;
}

void test_job_init(struct test_job *test, const struct plan *path, const struct tuning *tuning,
                   unsigned round)
{
    struct record_format format = path->set->format;
    uint64_t count = count_for(path, tuning);
    struct job *job = &test->job;

    test->buffer = (struct buffer){.kind = BUFFER_SHARED};
    *job = (struct job){
        .algorithm = round == 0 ? ALGORITHM_AUTO : path->method->algorithm,
        .count = count,
        .descending = round == 1,
        .bit_high = 8 * format.key_bytes,
        .value_size_bytes = format.value_bytes,
        .is_top = path->operation->id == OPERATION_TOP,
        .top_count = path->operation->id == OPERATION_TOP ? count / 64 + 1 : 0,
    };
    while (key_traits[job->key_type].size_bytes != format.key_bytes ||
           key_traits[job->key_type].encoding != (format.float_keys ? KEY_FLOAT : KEY_UNSIGNED))
        job->key_type++;

    job->keys = add_array(&test->buffer, count * format.key_bytes);
    job->values = add_array(&test->buffer, round == 0 ? count * format.value_bytes : 0);
    job->keys_out = add_array(&test->buffer, job_output_count(job) * format.key_bytes);
    job->values_out = add_array(&test->buffer, job_output_count(job) * format.value_bytes);
    if (path->operation->id == OPERATION_SEGMENTS)
        job->segments = add_array(&test->buffer, OFFSET_COUNT * sizeof(uint64_t));
}

static uint64_t random_bits(uint64_t seed)
{
    uint64_t bits = (seed + 1) * UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    return bits ^ bits >> 32;
}

/*
 * Round 0 has no NaN, so that a pass may rank by atomics, and few values in its lowest digit, so
 * that the next pass has runs of ties that end within a tile. Its keys come in close pairs, which
 * a chunk has to rank again. In round 1, a third of the keys crowd into one bucket, and some tie
 * in groups that are too large for a chunk's bins. The last rounds' keys fall: strictly, and then in
 * threes.
 */
static uint64_t key_at(uint64_t position, uint32_t key_bits, unsigned round)
{
    uint64_t sign = UINT64_C(1) << (key_bits - 1);

    if (round == 0)
        return (random_bits(position / 2) & ~(sign >> 1) & ~UINT64_C(0xff)) | (~position & 1) |
               (random_bits(~position) & 0x7e & -(position / 2 % 2));
    if (round > 1)
        return (sign >> 1) - position / (round == 2 ? 1 : 3);
    if (position % 3 == 0)
        return sign >> 2 | (random_bits(position) & 0xfff);
    return random_bits(position) & (position % 16 == 1 ? sign | sign >> 3 : UINT64_MAX);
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

/* The first key and the last lie outside all segments. */
static void fill_offsets(const struct job *job, const struct pipeline_set *set)
{
    uint64_t sizes[OFFSET_COUNT - 1] = {0, 7, TINY_SEGMENT, [OFFSET_COUNT - 2] = job->count};
    uint64_t *offsets = array_host(&job->segments);

    for (unsigned i = 0; i < MEDIUM_CLASSES; i++) {
        sizes[3 + 2 * i] = TINY_SEGMENT + 1;
        sizes[4 + 2 * i] = set->mediums[i].capacity;
    }
    offsets[0] = 1;
    for (unsigned i = 1; i < OFFSET_COUNT; i++)
        offsets[i] = min_u64(offsets[i - 1] + sizes[i - 1], job->count - 1);
}

void test_job_fill(const struct test_job *test, const struct pipeline_set *set, unsigned round)
{
    const struct job *job = &test->job;

    memset(test->buffer.host, 0, test->buffer.size_bytes);
    for (uint64_t i = 0; i < job->count; i++) {
        set_element(&job->keys, set->format.key_bytes, i, key_at(i, job->bit_high, round));
        if (job->values.buffer)
            set_element(&job->values, job->value_size_bytes, i, random_bits(~i));
    }
    if (job->segments.buffer)
        fill_offsets(job, set);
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

static int compare_positions(const void *left, const void *right, void *job)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int by_key = compare_keys(job, a, b);

    return by_key ? by_key : (a > b) - (a < b);
}

static void argsort(const struct job *job, uint32_t *positions)
{
    const uint64_t whole[] = {0, job->count};
    const uint64_t *offsets = job->segments.buffer ? array_host(&job->segments) : whole;
    size_t offset_count = job->segments.buffer ? OFFSET_COUNT : ARRAY_LENGTH(whole);

    for (uint32_t i = 0; i < job->count; i++)
        positions[i] = i;
    for (size_t i = 1; i < offset_count; i++)
        qsort_r(positions + offsets[i - 1], offsets[i] - offsets[i - 1], sizeof *positions,
                compare_positions, (void *)job);
}

static bool holds_record(const struct job *job, uint64_t index, uint32_t position)
{
    uint32_t key_bytes = job->bit_high / 8;
    uint32_t value_bytes = job->value_size_bytes;

    if (element(&job->keys_out, key_bytes, index) != element(&job->keys, key_bytes, position))
        return false;
    return !value_bytes ||
           element(&job->values_out, value_bytes, index) ==
               (job->values.buffer ? element(&job->values, value_bytes, position) : position);
}

bool test_job_check(const struct test_job *test, struct error *error)
{
    const struct job *job = &test->job;
    uint32_t *positions = error_calloc(job->count * sizeof *positions, error);
    uint64_t right = 0;

    if (!positions)
        return false;
    argsort(job, positions);
    while (right < job_output_count(job) && holds_record(job, right, positions[right]))
        right++;
    free(positions);
    return right == job_output_count(job) ||
           error_set(error, ERROR_VERIFY_FAILED,
                     "a sort of %" PRIu64 " %s keys is wrong at position %" PRIu64, job->count,
                     key_traits[job->key_type].name, right);
}
