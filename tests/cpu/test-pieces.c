/* Sorting in pieces, over a back end that takes a few thousand keys and fails when told to. */
#include <stdlib.h>

#include "tests/cpu/fixture.h"
#include "tests/cpu/small_gpu.h"

#define ROOM_COUNT UINT64_C(2500)
#define PIECE_COUNT (ROOM_COUNT / 2)

START_TEST(test_every_distribution)
{
    static const uint64_t counts[] = {ROOM_COUNT + 1, 4 * PIECE_COUNT, 7 * PIECE_COUNT - 1, 30001};
    struct small_gpu *gpu = small_gpu_new(ROOM_COUNT, GIB);

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(counts); i++)
        fixture_check_and_free(
            fixture_from_seed((2 * ARRAY_LENGTH(counts) * _i + i) * 7, counts[i / 2], _i),
            gpu->pieces);
    ck_assert_uint_eq(gpu->largest_count, PIECE_COUNT);
    small_gpu_free(gpu);
}
END_TEST

/* Hundreds of runs; then pieces that several threads gather. Either way a key is sorted twice. */
START_TEST(test_every_key_is_sorted_twice)
{
    const uint64_t count = 700000;
    struct small_gpu *gpu = small_gpu_new(_i ? count - 1 : 4096, GIB);
    struct sort_fixture *fixture = fixture_from_seed(_i ? 27 : 18, count, KEYS_DUPLICATES);
    struct outcome outcome = fixture_check(fixture, gpu->pieces);

    ck_assert_int_eq(outcome.algorithm, ALGORITHM_CPU);
    ck_assert_uint_eq(gpu->sorted_keys, 2 * count);
    ck_assert_uint_eq(gpu->sort_count, 2 * divide_up(count, gpu->max_count / 2));
    fixture_free(fixture);
    small_gpu_free(gpu);
}
END_TEST

/* The least count is too large for its number of segments alone. */
START_TEST(test_every_cut)
{
    static const uint64_t counts[] = {2000, ROOM_COUNT + 1, 9000, 20000};
    static const uint64_t top_counts[] = {UINT64_MAX, 2, UINT64_MAX, PIECE_COUNT + 9, 50};
    struct small_gpu *gpu = small_gpu_new(ROOM_COUNT, GIB);

    for (size_t i = 0; i < 3 * ARRAY_LENGTH(counts); i++) {
        uint64_t seed = (3 * ARRAY_LENGTH(counts) * _i + i) * 7;
        struct sort_fixture *fixture =
            fixture_from_seed(seed, counts[i / 3], seed / 7 % KEYS_DISTRIBUTION_COUNT);

        fixture_set_segments(fixture, _i, seed);
        fixture_set_top_of_segments(fixture, top_counts[(i + i / 3) % ARRAY_LENGTH(top_counts)],
                                    seed);
        fixture_check_and_free(fixture, gpu->pieces);
    }
    small_gpu_free(gpu);
}
END_TEST

START_TEST(test_top_and_indirect_counts)
{
    static const uint64_t top_counts[] = {0, 1, 100, PIECE_COUNT, PIECE_COUNT + 1, 6000, 20000};
    static const uint32_t counts[] = {0, 500, ROOM_COUNT + 1, 9999, UINT32_MAX};
    struct small_gpu *gpu = small_gpu_new(ROOM_COUNT, GIB);
    uint64_t seed = 0;

    for (size_t top = 0; top <= ARRAY_LENGTH(top_counts); top++) {
        for (size_t i = 0; i <= ARRAY_LENGTH(counts); i++, seed++) {
            struct sort_fixture *fixture =
                fixture_from_seed(seed, 10010, seed % KEYS_DISTRIBUTION_COUNT);

            if (top < ARRAY_LENGTH(top_counts))
                fixture_set_top(fixture, top_counts[top]);
            if (i < ARRAY_LENGTH(counts))
                fixture_set_indirect(fixture, counts[i]);
            fixture_check_and_free(fixture, gpu->pieces);
        }
    }
    small_gpu_free(gpu);
}
END_TEST

/* Sorts in place, so that any write would show. */
static struct sort_fixture *fixture_in_place(uint64_t count)
{
    struct sort_fixture *fixture =
        fixture_new((struct order){.type = SORTD_F32}, count, PAYLOAD_VALUES_8, true);

    keys_generate(fixture_keys(fixture), SORTD_F32, count, KEYS_SPECIALS, 0);
    return fixture;
}

static struct error refusal_of(struct small_gpu *gpu, const struct sort_fixture *fixture)
{
    size_t size_bytes = fixture->job.keys.size_bytes;
    void *before = memcpy(malloc(size_bytes), fixture_keys(fixture), size_bytes);
    struct outcome outcome;
    struct error error;

    ck_assert(!gpu->pieces->ops->run(gpu->pieces, 0, &fixture->job, &outcome, &error));
    ck_assert_int_eq(memcmp(before, fixture_keys(fixture), size_bytes), 0);
    free(before);
    return error;
}

START_TEST(test_a_bad_last_offset_is_refused)
{
    struct small_gpu *gpu = small_gpu_new(ROOM_COUNT, GIB);
    struct sort_fixture *fixture = fixture_in_place(10000);

    fixture_set_segments(fixture, CUT_EVERY_SIZE, 0);
    element_set(array_host(&fixture->job.segments), 8, fixture->job.segments.size_bytes / 8 - 1,
                10001);

    struct error error = refusal_of(gpu, fixture);
    ck_assert_int_eq(error.code, ERROR_INVALID);
    ck_assert_ptr_nonnull(strstr(error.message, "is 10001, past the count of 10000 keys"));
    fixture_free(fixture);
    small_gpu_free(gpu);
}
END_TEST

/* On the host, on the device, or because a reserved job may not allocate. */
START_TEST(test_too_little_memory_is_a_refusal)
{
    static const char *const words[] = {"2 MiB of the daemon's memory", "too little room",
                                        "too little room"};
    struct small_gpu *gpu = small_gpu_new(_i == 1 ? 500 : ROOM_COUNT, _i == 0 ? MIB : GIB);
    struct sort_fixture *fixture = fixture_in_place(100000);
    struct error error;

    if (_i == 2)
        fixture->job.scratch = fixture->job.keys;
    ck_assert(!gpu->pieces->ops->accepts(gpu->pieces, &fixture->job, &error));
    ck_assert_msg(strstr(error.message, words[_i]), "%s", error.message);
    ck_assert_int_eq(refusal_of(gpu, fixture).code, ERROR_NO_MEMORY);
    fixture_free(fixture);
    small_gpu_free(gpu);
}
END_TEST

START_TEST(test_a_small_top_borrows_little)
{
    struct small_gpu *gpu = small_gpu_new(ROOM_COUNT, 64 * KIB);
    struct sort_fixture *fixture = fixture_in_place(100000);

    fixture_set_top(fixture, 10);
    fixture_check_and_free(fixture, gpu->pieces);
    small_gpu_free(gpu);
}
END_TEST

START_TEST(test_pieces_shrink_to_the_memory_that_is_left)
{
    struct small_gpu *gpu = small_gpu_new(100000, GIB);

    gpu->max_real_count = 3000;
    fixture_check_and_free(fixture_in_place(40000), gpu->pieces);
    ck_assert_uint_eq(gpu->largest_count, 2500);
    small_gpu_free(gpu);
}
END_TEST

/* Eight runs, then eight merges. Once those have begun, a refusal would lose the input. */
START_TEST(test_a_refusal_at_each_piece)
{
    struct small_gpu *gpu = small_gpu_new(ROOM_COUNT, GIB);

    gpu->failure = _i ? ERROR_UNSUPPORTED : ERROR_NO_MEMORY;
    for (gpu->first_failure = 0; gpu->first_failure < 16; gpu->first_failure++) {
        struct sort_fixture *fixture = fixture_in_place(8 * PIECE_COUNT);

        gpu->sort_count = 0;
        if (gpu->first_failure < 8)
            ck_assert_int_eq(refusal_of(gpu, fixture).code, gpu->failure);
        else
            fixture_check(fixture, gpu->pieces);
        fixture_free(fixture);
    }
    small_gpu_free(gpu);
}
END_TEST

START_TEST(test_a_late_error_is_no_refusal)
{
    struct small_gpu *gpu = small_gpu_new(ROOM_COUNT, GIB);
    struct sort_fixture *fixture = fixture_in_place(8 * PIECE_COUNT);
    struct outcome outcome;
    struct error error;

    gpu->failure = _i ? ERROR_DEVICE_LOST : ERROR_LIMIT;
    gpu->first_failure = 10;
    ck_assert(!gpu->pieces->ops->run(gpu->pieces, 0, &fixture->job, &outcome, &error));
    ck_assert_int_eq(error.code, _i ? ERROR_DEVICE_LOST : ERROR_FAILED);
    fixture_free(fixture);
    small_gpu_free(gpu);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("pieces");
    TCase *order = harness_case(suite, "order");
    TCase *faults = harness_case(suite, "faults");

    tcase_add_loop_test(order, test_every_distribution, 0, KEYS_DISTRIBUTION_COUNT);
    tcase_add_loop_test(order, test_every_key_is_sorted_twice, 0, 2);
    tcase_add_loop_test(order, test_every_cut, CUT_NO_SEGMENT, CUT_COUNT);
    tcase_add_test(order, test_top_and_indirect_counts);
    tcase_add_test(order, test_a_small_top_borrows_little);
    tcase_add_test(faults, test_a_bad_last_offset_is_refused);
    tcase_add_loop_test(faults, test_too_little_memory_is_a_refusal, 0, 3);
    tcase_add_test(faults, test_pieces_shrink_to_the_memory_that_is_left);
    tcase_add_loop_test(faults, test_a_refusal_at_each_piece, 0, 2);
    tcase_add_loop_test(faults, test_a_late_error_is_no_refusal, 0, 2);
    return harness_run(suite);
}
