/* sortd_run(): where arrays may be, what it refuses, and how its structs grow. */
#include "tests/lib/fixture.h"
#include "tests/support/reference.h"

enum place {
    IN_MEMORY,
    IN_SHARED,
    IN_DEVICE,
    BY_POINTER, /* to a shared buffer */
    NOWHERE,
    PLACE_COUNT,
};

/* An array that starts part-way into its home, holding the given bytes if there are any. */
static sortd_array array_new(enum place place, const void *bytes, uint64_t size_bytes, void **heap)
{
    if (place == NOWHERE)
        return (sortd_array){0};
    if (place == IN_MEMORY) {
        char *misaligned = (char *)(*heap = malloc(size_bytes + 1)) + 1;
        return (sortd_array){.memory = bytes ? memcpy(misaligned, bytes, size_bytes) : misaligned};
    }

    sortd_buffer *buffer = client_buffer(
        client, place == IN_DEVICE ? SORTD_BUFFER_DEVICE : SORTD_BUFFER_SHARED, size_bytes + 8);
    assert_ok(client, sortd_buffer_write(buffer, 8, bytes, bytes ? size_bytes : 0));
    if (place == BY_POINTER)
        return (sortd_array){.memory = (char *)sortd_buffer_data(buffer) + 8};
    return (sortd_array){buffer, 8, NULL};
}

static bool array_exists(sortd_array array)
{
    return array.buffer || array.memory;
}

static void assert_holds(sortd_array array, const void *expected, uint64_t size_bytes)
{
    void *bytes = malloc(size_bytes);

    if (array.buffer)
        assert_ok(client, sortd_buffer_read(array.buffer, array.offset_bytes, bytes, size_bytes));
    ck_assert_int_eq(memcmp(array.memory ? array.memory : bytes, expected, size_bytes), 0);
    free(bytes);
}

/* u64 keys, with u32 values that number them, or with no values as an argsort. */
static void check_placement(uint64_t count, const enum place places[4])
{
    struct order order = {SORTD_U64, .descending = true};
    uint64_t *keys = keys_new(count, 1), *positions = reference_argsort(&order, keys, count);
    uint32_t *values = calloc(count, 4);
    void *heap[4] = {0};
    bool is_argsort = places[2] == NOWHERE;

    ck_assert(keys && values);
    keys_number(values, 4, count);
    void *sorted_keys = reference_gather(keys, 8, positions, count);
    void *sorted_values = reference_gather(values, 4, positions, count);
    sortd_array payload_out = array_new(places[3], NULL, count * 4, &heap[3]);
    sortd_job job = {sizeof job,
                     SORTD_U64,
                     count,
                     .flags = SORTD_DESCENDING,
                     .keys = array_new(places[0], keys, count * 8, &heap[0]),
                     .keys_out = array_new(places[1], NULL, count * 8, &heap[1]),
                     .values = array_new(places[2], values, count * 4, &heap[2])};

    *(is_argsort ? &job.indices_out : &job.values_out) = payload_out;
    *(is_argsort ? &job.index_size_bytes : &job.value_size_bytes) = 4;
    assert_ok(client, sortd_run(client, &job, NULL));

    assert_holds(job.keys, is_argsort || array_exists(job.keys_out) ? keys : sorted_keys,
                 count * 8);
    if (array_exists(job.keys_out))
        assert_holds(job.keys_out, sorted_keys, count * 8);
    if (!is_argsort)
        assert_holds(job.values, array_exists(payload_out) ? values : sorted_values, count * 4);
    if (array_exists(payload_out))
        assert_holds(payload_out, sorted_values, count * 4);

    void *owned[] = {keys,    positions, values,  sorted_keys, sorted_values,
                     heap[0], heap[1],   heap[2], heap[3]};
    for (size_t i = 0; i < ARRAY_LENGTH(owned); i++)
        free(owned[i]);
}

START_TEST(test_every_mix_of_places)
{
    for (unsigned mix = 0; mix < PLACE_COUNT * PLACE_COUNT * PLACE_COUNT; mix++) {
        enum place places[] = {_i, mix % PLACE_COUNT, mix / PLACE_COUNT % PLACE_COUNT,
                               mix / PLACE_COUNT / PLACE_COUNT};

        if (places[2] != NOWHERE || places[3] != NOWHERE)
            check_placement(301, places);
    }
}
END_TEST

START_TEST(test_large_jobs_stream)
{
    const enum place places[][4] = {
        {IN_MEMORY, NOWHERE, IN_MEMORY, IN_MEMORY},
        {IN_SHARED, IN_MEMORY, NOWHERE, IN_MEMORY},
    };

    sortd_client_set_copy_threads(client, 1 + 3 * _i);
    check_placement(2800001, places[_i]);
    ck_assert_uint_eq(client_metric(client, "buffers"), 1 + _i);
}
END_TEST

/* The daemon gives 4 bytes for each, and the library widens them in a way that the size picks. */
START_TEST(test_wide_indices_at_any_alignment)
{
    const uint64_t counts[] = {1, 1001, 3000003}, count = counts[_i];
    const size_t starts[] = {0, 3, 8}, size_bytes = count * 8, room_bytes = size_bytes + 16;
    struct order order = {SORTD_U64, .descending = false};
    uint64_t *keys = keys_new(count, 1), *positions = reference_argsort(&order, keys, count);
    char *room = malloc(room_bytes), *expected = malloc(room_bytes);

    ck_assert(room && expected);
    sortd_client_set_copy_threads(client, 3);
    for (size_t i = 0; i < ARRAY_LENGTH(starts); i++) {
        sortd_job job = {sizeof job,
                         SORTD_U64,
                         count,
                         .keys.memory = keys,
                         .indices_out.memory = room + starts[i],
                         .index_size_bytes = 8};

        memset(room, 0xff, room_bytes);
        memset(expected, 0xff, room_bytes);
        memcpy(expected + starts[i], positions, size_bytes);
        assert_ok(client, sortd_run(client, &job, NULL));
        ck_assert_int_eq(memcmp(room, expected, room_bytes), 0);
    }
    free(keys);
    free(positions);
    free(room);
    free(expected);
}
END_TEST

START_TEST(test_one_buffer_serves_all_small_jobs)
{
    for (uint64_t count = 1; count < MIB; count *= 3)
        assert_sorts(client, count);
    assert_sorts(client, 2);
    ck_assert_uint_eq(client_metric(client, "buffers"), 1);
}
END_TEST

START_TEST(test_a_pointer_into_a_buffer_is_not_copied)
{
    uint64_t *keys = sortd_buffer_data(client_buffer(client, SORTD_BUFFER_SHARED, 808));

    keys_generate(keys + 1, SORTD_U64, 100, KEYS_UNIFORM, 1);
    assert_ok(client, sortd_sort(client, SORTD_U64, keys + 1, 100));
    assert_sorted(keys + 1, 100, 1);
    ck_assert_uint_eq(client_metric(client, "buffers"), 1);
}
END_TEST

START_TEST(test_empty_arrays_may_be_null)
{
    sortd_job pairs = {sizeof pairs, SORTD_F32, .value_size_bytes = 8};
    sortd_job argsort = {sizeof argsort, SORTD_F32, .index_size_bytes = 4};

    assert_ok(client, sortd_sort(client, SORTD_U32, NULL, 0));
    assert_ok(client, sortd_run(client, &pairs, NULL));
    assert_ok(client, sortd_run(client, &argsort, NULL));
}
END_TEST

/* The staging buffer still holds an earlier job's keys, so copying too many back would show. */
START_TEST(test_nothing_past_the_count_or_the_top_comes_back)
{
    const uint32_t keys[] = {5, 4, 3, 2, 1}, count = 3;
    uint32_t out[] = {9, 9, 9, 9, 9};
    sortd_job job = {sizeof job,
                     SORTD_U32,
                     5,
                     .keys.memory = keys,
                     .keys_out.memory = out,
                     .indirect_count.memory = &count};

    assert_sorts(client, 100);
    if (_i) {
        job.indirect_count = (sortd_array){.buffer = client_buffer(client, _i, sizeof count)};
        assert_ok(client, sortd_buffer_write(job.indirect_count.buffer, 0, &count, sizeof count));
    }
    assert_ok(client, sortd_run(client, &job, NULL));
    ck_assert_int_eq(memcmp(out, ((uint32_t[]){3, 4, 5, 9, 9}), sizeof out), 0);

    memset(out, 0, sizeof out);
    job.flags = SORTD_TOP;
    assert_ok(client, sortd_run(client, &job, NULL));
    ck_assert_int_eq(memcmp(out, ((uint32_t[5]){0}), sizeof out), 0);
    job.top_count = 2;
    assert_ok(client, sortd_run(client, &job, NULL));
    ck_assert_int_eq(memcmp(out, ((uint32_t[5]){3, 4}), sizeof out), 0);
    job.top_count = UINT64_MAX;
    job.count = 2;
    assert_ok(client, sortd_run(client, &job, NULL));
    ck_assert_int_eq(memcmp(out, ((uint32_t[5]){4, 5}), sizeof out), 0);
}
END_TEST

START_TEST(test_a_refused_job_touches_nothing)
{
    sortd_client *other = client_connect(server);
    sortd_buffer *buffer = client_buffer(client, SORTD_BUFFER_SHARED, 64);
    uint32_t words[16], original[16];
    sortd_array low = {.memory = words}, high = {.memory = words + 8};
    const struct {
        sortd_job job;
        sortd_error error;
        const char *says;
    } cases[] = {
        {{.keys.memory = NULL}, SORTD_E_INVALID, "no keys"},
        {{.keys = {buffer, 0, words}}, SORTD_E_INVALID, "both"},
        {{.keys = {NULL, 4, words}}, SORTD_E_INVALID, "offset"},
        {{.keys = low, .keys_out.offset_bytes = 4}, SORTD_E_INVALID, "offset"},
        {{.keys = low, .flags = 0x10}, SORTD_E_UNSUPPORTED, "0x10"},
        {{.keys = low, .algorithm = 99}, SORTD_E_UNSUPPORTED, "99"},
        {{.keys = low, .algorithm = SORTD_ALGORITHM_HYBRID}, SORTD_E_UNSUPPORTED, "hybrid"},
        {{.keys = low, .bit_low = 3, .bit_high = 33}, SORTD_E_INVALID, "33"},
        {{.keys = low, .flags = SORTD_TOP, .top_count = 1}, SORTD_E_INVALID, "no keys_out"},
        {{.keys = low, .values = high, .value_size_bytes = 4, .flags = SORTD_TOP, .top_count = 1},
         SORTD_E_INVALID,
         "no values_out"},
        {{.keys = low, .top_count = 1}, SORTD_E_INVALID, "SORTD_TOP"},
        {{.keys = low, .segment_count = 1}, SORTD_E_INVALID, "segments is not"},
        {{.keys = low, .segments = high, .segment_count = UINT64_MAX}, SORTD_E_INVALID, "segments"},
        {{.keys = low, .segments = high, .indirect_count = high}, SORTD_E_INVALID, "not both"},
        {{.keys = low, .indirect_count = low}, SORTD_E_INVALID, "overlaps"},
        {{.keys = low, .indirect_count = {buffer, 2, NULL}}, SORTD_E_INVALID, "aligned"},
        {{.keys = low, .indirect_count = {buffer, 64, NULL}}, SORTD_E_INVALID, "do not fit"},
        {{.keys = low, .values = high}, SORTD_E_INVALID, "value_size_bytes"},
        {{.keys = low, .values = high, .value_size_bytes = 2}, SORTD_E_INVALID, "not 2"},
        {{.keys = low, .values_out = high, .value_size_bytes = 4},
         SORTD_E_INVALID,
         "values is not"},
        {{.keys = low, .indices_out = high}, SORTD_E_INVALID, "index_size_bytes"},
        {{.keys = low, .index_size_bytes = 4}, SORTD_E_INVALID, "indices_out is not"},
        {{.keys = low,
          .values = high,
          .indices_out.buffer = buffer,
          .value_size_bytes = 4,
          .index_size_bytes = 4},
         SORTD_E_INVALID,
         "not both"},
        {{.keys = low, .keys_out.memory = words + 7}, SORTD_E_INVALID, "overlaps"},
        {{.keys.memory = words + 7, .keys_out = low}, SORTD_E_INVALID, "overlaps"},
        {{.keys = low, .values = low, .value_size_bytes = 4}, SORTD_E_INVALID, "overlaps"},
        {{.keys = low, .indices_out = low, .index_size_bytes = 4}, SORTD_E_INVALID, "overlaps"},
        {{.keys.buffer = buffer, .keys_out.memory = (char *)sortd_buffer_data(buffer) + 1},
         SORTD_E_INVALID,
         "overlaps"},
        {{.keys = {buffer, 36, NULL}, .keys_out = low}, SORTD_E_INVALID, "keys"},
        {{.keys = low, .keys_out.buffer = client_buffer(other, SORTD_BUFFER_SHARED, 64)},
         SORTD_E_INVALID,
         "another client"},
    };

    keys_generate(words, SORTD_U32, 16, KEYS_UNIFORM, 1);
    memcpy(original, words, sizeof words);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        sortd_outcome outcome = {sizeof outcome, .sort_ns = 7};
        sortd_job job = cases[i].job;

        job.struct_size = sizeof job;
        job.key_type = SORTD_U32;
        job.count = 8;
        assert_fails(sortd_run(client, &job, &outcome), cases[i].error, cases[i].says);
        ck_assert_uint_eq(outcome.sort_ns, 7);
    }
    assert_result(client, sortd_sort(client, 0, words, 8), SORTD_E_INVALID);
    assert_result(client, sortd_sort(client, 99, words, 8), SORTD_E_UNSUPPORTED);
    assert_result(client, sortd_sort(client, SORTD_U64, words, UINT64_MAX / 8 + 2),
                  SORTD_E_INVALID);
    assert_result(client, sortd_sort(client, SORTD_U64, words, GIB << 16), SORTD_E_NO_MEMORY);
    ck_assert_mem_eq(words, original, sizeof words);
    sortd_client_free(other);
}
END_TEST

START_TEST(test_jobs_of_other_versions)
{
    int32_t keys[] = {2, -1};
    struct {
        sortd_job job;
        uint64_t future;
    } longer = {{sizeof longer, SORTD_I32, 2, .keys.memory = keys}, 1};

    assert_fails(sortd_run(client, &longer.job, NULL), SORTD_E_UNSUPPORTED, "upgrade");
    longer.future = 0;
    assert_ok(client, sortd_run(client, &longer.job, NULL));
    ck_assert_int_eq(keys[0], -1);

    /* No version has had a shorter one, and this would end in the middle of a field. */
    longer.job.struct_size = offsetof(sortd_job, keys_out) + 4;
    assert_fails(sortd_run(client, &longer.job, NULL), SORTD_E_INVALID, "struct_size");
}
END_TEST

START_TEST(test_outcomes_of_other_versions)
{
    int32_t keys[] = {2, -1};
    sortd_job job = {sizeof job, SORTD_I32, 2, .keys.memory = keys};
    sortd_outcome shorter = {.struct_size = offsetof(sortd_outcome, sort_ns)};
    struct {
        sortd_outcome known;
        uint64_t future;
    } longer = {{.struct_size = sizeof longer}, 1};

    assert_fails(sortd_run(client, &job, &shorter), SORTD_E_INVALID, "struct_size");
    ck_assert_int_eq(keys[0], 2);

    assert_ok(client, sortd_run(client, &job, NULL));
    assert_ok(client, sortd_run(client, &job, &longer.known));
    ck_assert(longer.known.struct_size == sizeof longer && longer.future == 0);
    ck_assert(longer.known.algorithm == SORTD_ALGORITHM_CPU && longer.known.plan_cached == 1);
    ck_assert(longer.known.total_ns > 0 && longer.known.total_ns >= longer.known.sort_ns);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("library jobs");
    TCase *tcase = fixture_case(suite, "jobs");

    tcase_add_loop_test(tcase, test_every_mix_of_places, IN_MEMORY, NOWHERE);
    tcase_add_loop_test(tcase, test_large_jobs_stream, 0, 2);
    tcase_add_loop_test(tcase, test_wide_indices_at_any_alignment, 0, 3);
    tcase_add_test(tcase, test_one_buffer_serves_all_small_jobs);
    tcase_add_test(tcase, test_a_pointer_into_a_buffer_is_not_copied);
    tcase_add_test(tcase, test_empty_arrays_may_be_null);
    tcase_add_loop_test(tcase, test_nothing_past_the_count_or_the_top_comes_back, 0, 3);
    tcase_add_test(tcase, test_a_refused_job_touches_nothing);
    tcase_add_test(tcase, test_jobs_of_other_versions);
    tcase_add_test(tcase, test_outcomes_of_other_versions);
    return harness_run(suite);
}
