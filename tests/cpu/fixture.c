#include "tests/cpu/fixture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/reference.h"

const enum key_type fixture_key_types[] = {
    [SORTD_U32] = KEY_U32, [SORTD_I32] = KEY_I32, [SORTD_F32] = KEY_F32, [SORTD_U64] = KEY_U64,
    [SORTD_I64] = KEY_I64, [SORTD_F64] = KEY_F64, [SORTD_U8] = KEY_U8,   [SORTD_I8] = KEY_I8,
    [SORTD_U16] = KEY_U16, [SORTD_I16] = KEY_I16, [SORTD_F16] = KEY_F16, [SORTD_BF16] = KEY_BF16,
};

struct backend *backend_with(unsigned thread_count, uint32_t cache_bytes, bool portable)
{
    struct cpu_settings settings = {GIB, thread_count, cache_bytes, portable};
    struct error error;
    struct backend *backend = cpu_backend_new(&settings, &error);

    ck_assert_msg(backend, "%s", error.message);
    return backend;
}

struct array array_new(struct buffer *buffer, uint64_t size_bytes)
{
    uint64_t page_bytes = (uint64_t)getpagesize();
    uint64_t usable_bytes = round_up(size_bytes, page_bytes);

    buffer->kind = BUFFER_SHARED;
    buffer->size_bytes = usable_bytes + page_bytes;
    buffer->host = mmap(NULL, buffer->size_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(buffer->host, MAP_FAILED);
    ck_assert_int_eq(mprotect(buffer->host, usable_bytes, PROT_READ | PROT_WRITE), 0);
    return (struct array){buffer, usable_bytes - size_bytes, size_bytes};
}

static uint64_t usable_bytes_of(const struct buffer *buffer)
{
    return buffer->size_bytes - (uint64_t)getpagesize();
}

struct sort_fixture *fixture_new(struct order order, uint64_t count, enum payload payload,
                                 bool in_place)
{
    static const uint32_t payload_sizes[] = {0, 4, 8, 4, 8};
    uint32_t key_bytes = key_size(order.type);
    uint32_t value_bytes = payload_sizes[payload];
    bool has_values = payload == PAYLOAD_VALUES_4 || payload == PAYLOAD_VALUES_8;
    struct sort_fixture *fixture = calloc(1, sizeof *fixture);
    struct job *job = &fixture->job;

    fixture->order = order;
    *job = (struct job){
        .key_type = fixture_key_types[order.type],
        .count = count,
        .descending = order.descending,
        .bit_low = order.bit_low,
        .bit_high = order.bit_high ? order.bit_high : key_bytes * 8,
        .keys = array_new(&fixture->buffers[0], count * key_bytes),
        .value_size_bytes = value_bytes,
    };
    if (payload != PAYLOAD_INDICES_8)
        job->keys_out = in_place ? job->keys : array_new(&fixture->buffers[1], count * key_bytes);
    if (has_values) {
        job->values = array_new(&fixture->buffers[2], count * value_bytes);
        for (uint64_t i = 0; i < count; i++)
            element_set(array_host(&job->values), value_bytes, i, random_word(count, i));
    }
    if (value_bytes)
        job->values_out = has_values && in_place
                              ? job->values
                              : array_new(&fixture->buffers[3], count * value_bytes);
    return fixture;
}

void fixture_free(struct sort_fixture *fixture)
{
    for (size_t i = 0; i < ARRAY_LENGTH(fixture->buffers); i++)
        if (fixture->buffers[i].host)
            munmap(fixture->buffers[i].host, fixture->buffers[i].size_bytes);
    free(fixture);
}

void fixture_set_segments(struct sort_fixture *fixture, enum cut cut, uint64_t seed)
{
    struct segments segments = segments_generate(cut, fixture->job.count, seed);
    struct array *array = &fixture->job.segments;

    *array = array_new(&fixture->buffers[4], (segments.count + 1) * sizeof *segments.offsets);
    memcpy(array_host(array), segments.offsets, array->size_bytes);
    free(segments.offsets);
}

void fixture_set_top(struct sort_fixture *fixture, uint64_t top_count)
{
    fixture->job.is_top = true;
    fixture->job.top_count = top_count;
    fixture->job = job_with_count(&fixture->job, fixture->job.count);
}

void fixture_set_top_of_segments(struct sort_fixture *fixture, uint64_t top_count, uint64_t seed)
{
    struct job *job = &fixture->job;

    if (top_count != UINT64_MAX)
        fixture_set_top(fixture, top_count);
    job->indices_in_segment = job->segments.buffer && job->value_size_bytes &&
                              !job->values.buffer && random_word(seed, 9) % 2;
}

void fixture_set_indirect(struct sort_fixture *fixture, uint32_t count)
{
    fixture->job.count_source = array_new(&fixture->buffers[5], sizeof count);
    memcpy(array_host(&fixture->job.count_source), &count, sizeof count);
}

void *fixture_keys(const struct sort_fixture *fixture)
{
    return array_host(&fixture->job.keys);
}

struct outcome fixture_run(const struct sort_fixture *fixture, struct backend *backend)
{
    struct outcome outcome;
    struct error error;

    ck_assert_msg(backend->ops->accepts(backend, &fixture->job, &error), "%s", error.message);
    ck_assert_msg(backend->ops->run(backend, 0, &fixture->job, &outcome, &error), "%s",
                  error.message);
    return outcome;
}

/* A copy of the fixture's buffers. */
static struct sort_fixture *fixture_clone(const struct sort_fixture *fixture)
{
    struct sort_fixture *clone = calloc(1, sizeof *clone);

    for (size_t i = 0; i < ARRAY_LENGTH(fixture->buffers); i++) {
        const struct buffer *buffer = &fixture->buffers[i];

        if (buffer->host) {
            array_new(&clone->buffers[i], usable_bytes_of(buffer));
            memcpy(clone->buffers[i].host, buffer->host, usable_bytes_of(buffer));
        }
    }
    return clone;
}

/* Without an input, the output is the positions themselves. */
static void expect(struct sort_fixture *expected, const struct sort_fixture *fixture,
                   const struct array *output, const struct array *input, uint32_t size_bytes,
                   const uint64_t *positions, uint64_t count)
{
    if (!output->buffer)
        return;

    char *to =
        (char *)expected->buffers[output->buffer - fixture->buffers].host + output->offset_bytes;
    const void *from = array_host(input);

    for (uint64_t i = 0; i < count; i++)
        element_set(to, size_bytes, i,
                    from ? element_get(from, size_bytes, positions[i]) : positions[i]);
}

struct outcome fixture_check(const struct sort_fixture *fixture, struct backend *backend)
{
    static const char *const names[] = {"keys",       "keys_out", "values",
                                        "values_out", "offsets",  "count"};
    const struct job *job = &fixture->job;
    const uint32_t *indirect = array_host(&job->count_source);
    struct segments segments = {array_host(&job->segments), job->segments.size_bytes / 8 - 1};
    uint64_t count = min_u64(job->count, indirect ? *indirect : UINT64_MAX);
    uint64_t *positions =
        reference_argsort_in(&fixture->order, fixture_keys(fixture), count, segments);
    struct sort_fixture *expected = fixture_clone(fixture);

    uint64_t top_count = job->is_top ? job->top_count : UINT64_MAX;
    uint64_t *indices = calloc(max_u64(count, 1), sizeof *indices);

    memcpy(indices, positions, count * sizeof *indices);
    reference_select(indices, count, segments, top_count, job->indices_in_segment);
    count = reference_select(positions, count, segments, top_count, false);
    expect(expected, fixture, &job->keys_out, &job->keys, key_size(fixture->order.type), positions,
           count);
    expect(expected, fixture, &job->values_out, &job->values, job->value_size_bytes, indices,
           count);
    free(positions);
    free(indices);

    struct outcome outcome = fixture_run(fixture, backend);

    ck_assert_uint_eq(outcome.output_count, job->is_top && segments.offsets ? count : 0);
    for (size_t i = 0; i < ARRAY_LENGTH(fixture->buffers); i++) {
        const struct buffer *buffer = &fixture->buffers[i];

        if (buffer->host &&
            memcmp(buffer->host, expected->buffers[i].host, usable_bytes_of(buffer)) != 0)
            ck_abort_msg("wrong %s: %" PRIu64 " of %" PRIu64
                         " %s keys, bits %u:%u, descending %d, payload %u, %" PRIu64 " offsets",
                         names[i], count, job->count, key_traits[job->key_type].name, job->bit_low,
                         job->bit_high, job->descending, job->value_size_bytes, segments.count + 1);
    }
    fixture_free(expected);
    return outcome;
}

struct sort_fixture *fixture_from_seed(uint64_t seed, uint64_t count,
                                       enum distribution distribution)
{
    uint64_t dice = random_word(seed, 0);
    struct order order = {SORTD_U32 + seed % TYPE_COUNT, .descending = dice & 1};

    if (key_is_unsigned(order.type) && dice & 2)
        order = (struct order){order.type, order.descending, 3, 21};

    struct sort_fixture *fixture =
        fixture_new(order, count, seed / TYPE_COUNT % PAYLOAD_COUNT, dice & 4);

    keys_generate(fixture_keys(fixture), order.type, count, distribution, seed);
    return fixture;
}

void fixture_check_and_free(struct sort_fixture *fixture, struct backend *backend)
{
    fixture_check(fixture, backend);
    fixture_free(fixture);
}
