/*
 * Segments, top-k and reserved scratch on the CPU. A tiny cache setting makes small inputs take the
 * paths of huge ones.
 */
#include "tests/cpu/fixture.h"

#define TINY_CACHE_BYTES 2048

/* The last count of each is several shares. */
START_TEST(test_every_cut)
{
    for (unsigned variant = 0; variant < 4; variant++) {
        struct backend *backend =
            backend_with(1 + variant, variant % 3 ? TINY_CACHE_BYTES : 64 * KIB, variant % 2);

        for (uint64_t i = 0; i < 8; i++) {
            uint64_t seed = (_i * UINT64_C(4) + variant) * 8 + i;
            struct sort_fixture *fixture = fixture_from_seed(seed, (i == 7 ? 70000 : 3000) + seed,
                                                             seed % KEYS_DISTRIBUTION_COUNT);

            fixture_set_segments(fixture, _i, seed);
            fixture_check_and_free(fixture, backend);
        }
        backend->ops->free(backend);
    }
}
END_TEST

/* Segments that are selected in batches, by one worker's list, and by several workers' lists. */
START_TEST(test_the_top_of_every_cut)
{
    static const uint64_t top_counts[] = {0, 1, 3, 40, 700, 1 << 20, UINT64_MAX};

    for (size_t i = 0; i < 3 * ARRAY_LENGTH(top_counts); i++) {
        uint64_t seed = (3 * ARRAY_LENGTH(top_counts) * _i + i) * 7;
        struct backend *backend =
            backend_with(1 + i % 4, i % 3 ? 32 * KIB : TINY_CACHE_BYTES, i % 2);
        struct sort_fixture *fixture = fixture_from_seed(seed, (i % 3 == 1 ? 50000 : 5000) + seed,
                                                         seed / 7 % KEYS_DISTRIBUTION_COUNT);

        fixture_set_segments(fixture, _i, seed);
        fixture_set_top_of_segments(fixture, top_counts[i / 3], seed);
        fixture_check_and_free(fixture, backend);
        backend->ops->free(backend);
    }
}
END_TEST

/* The outputs' offsets are summed in shares. */
START_TEST(test_the_top_of_many_segments)
{
    struct backend *backend = backend_with(3, MIB, false);
    struct sort_fixture *fixture = fixture_from_seed(18, 400000, KEYS_UNIFORM);

    fixture_set_segments(fixture, CUT_TINY, 0);
    fixture_set_top(fixture, 2);
    fixture_check_and_free(fixture, backend);
    backend->ops->free(backend);
}
END_TEST

/* Offsets are checked in shares, and a fall may lie on the seam between two. */
START_TEST(test_a_fall_among_many_offsets)
{
    struct backend *backend = backend_with(3, MIB, false);
    struct sort_fixture *fixture = fixture_from_seed(0, 400000, KEYS_UNIFORM);
    struct outcome outcome;
    struct error error, expected;

    fixture_set_segments(fixture, CUT_TINY, 0);

    uint64_t *offsets = array_host(&fixture->job.segments);
    for (uint64_t near = 64 * KIB; near <= 256 * KIB; near *= 2) {
        for (uint64_t index = near - 1; index <= near + 1; index++) {
            uint64_t sound = offsets[index];

            offsets[index] = offsets[index - 1] - 1;
            job_refuse_offset(&fixture->job, index, offsets[index], &expected);
            ck_assert(!backend->ops->run(backend, 0, &fixture->job, &outcome, &error));
            ck_assert_str_eq(error.message, expected.message);
            offsets[index] = sound;
        }
    }
    fixture_check_and_free(fixture, backend);
    backend->ops->free(backend);
}
END_TEST

/* From candidate lists that are pruned often, to a k so large that the keys are partitioned. */
START_TEST(test_the_top_of_every_distribution)
{
    static const uint64_t top_counts[] = {1, 20, 300, 900, 2500, 12000};

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(top_counts); i++) {
        uint64_t seed = (2 * ARRAY_LENGTH(top_counts) * _i + i) * 7;
        struct backend *backend =
            backend_with(1 + i % 3, i % 2 ? TINY_CACHE_BYTES : MIB, i / 2 % 2);
        struct sort_fixture *fixture = fixture_from_seed(seed, 25000 + seed, _i);

        fixture_set_top(fixture, top_counts[i / 2]);
        fixture_check_and_free(fixture, backend);
        backend->ops->free(backend);
    }
}
END_TEST

START_TEST(test_a_small_top_needs_little_memory)
{
    struct backend *backend = backend_with(2, 64 * KIB, false);
    struct sort_fixture *fixture = fixture_from_seed(3, MIB, KEYS_REVERSED);

    fixture_set_top(fixture, 100);
    fixture_check_and_free(fixture, backend);
    ck_assert_uint_le(backend->ops->usage(backend).memory_bytes, MIB);
    backend->ops->free(backend);
}
END_TEST

enum operation {
    OPERATION_PLAIN,
    OPERATION_SEGMENTS,
    OPERATION_TOP,
    OPERATION_INDIRECT,
    OPERATION_COUNT,
};

static struct sort_fixture *fixture_for(enum operation operation, uint64_t count)
{
    struct sort_fixture *fixture = fixture_from_seed(9, count, KEYS_UNIFORM);

    if (operation == OPERATION_SEGMENTS)
        fixture_set_segments(fixture, CUT_WHOLE, 0);
    if (operation == OPERATION_TOP)
        fixture_set_top(fixture, 500);
    if (operation == OPERATION_INDIRECT)
        fixture_set_indirect(fixture, (uint32_t)count / 2);
    return fixture;
}

/* The scratch is exactly as large as was asked for, and ends at an inaccessible page. */
START_TEST(test_a_reserved_job_allocates_nothing)
{
    const uint64_t max_count = 40000;
    struct backend *backend = backend_with(3, 16 * KIB, false);
    struct sort_fixture *largest = fixture_for(_i, max_count);
    uint64_t scratch_bytes;
    struct error error;

    ck_assert(backend->ops->prepare(backend, &largest->job, &scratch_bytes, &error));
    fixture_free(largest);

    struct sort_fixture *room = fixture_new((struct order){.type = SORTD_U64},
                                            round_up(scratch_bytes, 64) / 8, PAYLOAD_NONE, true);
    for (uint64_t count = max_count; count > 0; count = count * 2 / 3) {
        struct sort_fixture *fixture = fixture_for(_i, count);

        fixture->job.scratch = room->job.keys;
        ck_assert(fixture_check(fixture, backend).plan_cached);
        fixture_free(fixture);
    }
    ck_assert_uint_eq(backend->ops->usage(backend).allocations, 0);

    struct sort_fixture *excessive = fixture_for(_i, max_count + 100);
    excessive->job.scratch = room->job.keys;
    ck_assert(!backend->ops->accepts(backend, &excessive->job, &error));
    ck_assert_int_eq(error.code, ERROR_INVALID);

    excessive->job.scratch = (struct array){0};
    fixture_check_and_free(excessive, backend);
    ck_assert_uint_eq(backend->ops->usage(backend).allocations, 1);
    fixture_free(room);
    backend->ops->free(backend);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("cpu operations");
    TCase *segments = harness_case(suite, "segments");
    TCase *top = harness_case(suite, "top");

    tcase_add_loop_test(segments, test_every_cut, CUT_NO_SEGMENT, CUT_COUNT);
    tcase_add_loop_test(segments, test_the_top_of_every_cut, CUT_NO_SEGMENT, CUT_COUNT);
    tcase_add_test(segments, test_the_top_of_many_segments);
    tcase_add_test(segments, test_a_fall_among_many_offsets);
    tcase_add_loop_test(top, test_the_top_of_every_distribution, 0, KEYS_DISTRIBUTION_COUNT);
    tcase_add_test(top, test_a_small_top_needs_little_memory);
    tcase_add_loop_test(harness_case(suite, "reserved"), test_a_reserved_job_allocates_nothing, 0,
                        OPERATION_COUNT);
    return harness_run(suite);
}
