/*
 * The CPU sorter's own hazards. A tiny cache setting makes small inputs take the paths of huge
 * ones: several levels of partition, streaming stores, and buckets that need the whole pool.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "daemon/cpu/bucket_map.h"
#include "tests/cpu/fixture.h"
#include "tests/support/shapes.h"

#define TINY_CACHE_BYTES 2048

static void check_generated(struct backend *backend, struct order order, uint64_t count,
                            enum payload payload, enum distribution distribution)
{
    struct sort_fixture *fixture = fixture_new(order, count, payload, count % 2);

    keys_generate(fixture_keys(fixture), order.type, count, distribution, count);
    fixture_check(fixture, backend);
    fixture_free(fixture);
}

/* Every kernel, in both builds, on every distribution. */
START_TEST(test_every_shape)
{
    for (unsigned variant = 0; variant < 4; variant++) {
        struct backend *backend =
            backend_with(1 + variant, variant < 2 ? TINY_CACHE_BYTES : 256 * KIB, variant % 2);

        for (unsigned shape = 0; shape < TYPE_COUNT * PAYLOAD_COUNT; shape++) {
            uint64_t dice = random_word(_i, shape * 4 + variant);
            struct order order = {SORTD_U32 + shape % TYPE_COUNT, .descending = dice >> 63};

            check_generated(backend, order, 8200 + dice % 999, shape / TYPE_COUNT, _i);
        }
        backend->ops->free(backend);
    }
}
END_TEST

/* With the smaller cache, crowded buckets are sampled and partitioned again. */
START_TEST(test_keys_shaped_like_real_ones)
{
    const struct shape *shape = &shapes[_i];

    for (unsigned variant = 0; variant < 4; variant++) {
        struct backend *backend =
            backend_with(1 + variant, variant < 2 ? TINY_CACHE_BYTES : 32 * KIB, variant % 2);
        struct order order = {shape->type, .descending = (variant + _i) % 2};
        struct sort_fixture *fixture =
            fixture_new(order, 70001, (variant + _i) % PAYLOAD_COUNT, variant / 2);
        uint64_t all_bits = 0;

        shape_generate(shape, fixture_keys(fixture), fixture->job.count, variant);
        for (uint64_t i = 0; i < fixture->job.count; i++)
            all_bits |= element_get(fixture_keys(fixture), key_size(shape->type), i);
        ck_assert_uint_le(bit_width(all_bits), shape->bit_high);
        fixture_check(fixture, backend);
        fixture_free(fixture);
        backend->ops->free(backend);
    }
}
END_TEST

/* One partition is enough for these, though a digit would crowd most of all but the first. */
START_TEST(test_sampled_buckets_fit_the_cache)
{
    const enum distribution distributions[] = {KEYS_UNIFORM, KEYS_OUTLIER, KEYS_CLUSTERS};
    const struct cpu_settings settings = {GIB, 1, 32 * KIB, false};
    const size_t count = 400000;
    struct sort_fixture *fixture =
        fixture_new((struct order){.type = SORTD_U64}, count, PAYLOAD_NONE, true);
    void *scratch = aligned_alloc(LINE_BYTES, workspace_scratch_bytes(&settings, &fixture->job));
    struct workspace work = workspace_init(&settings, &fixture->job, scratch);
    const struct cpu_record_format *format = &work.format;
    const char *records = fixture_keys(fixture);
    size_t sizes[MAX_BUCKETS] = {0}, oversize = 0;

    keys_generate(fixture_keys(fixture), SORTD_U64, count, distributions[_i], 1);
    struct ordinal_stats stats = format->kernels->stats(&format->order, records, count);
    const struct bucket_map *map = bucket_map_choose(&work, 0, records, count, &stats, true);

    ck_assert_int_eq(map->is_piecewise, _i > 0);
    if (map->is_piecewise)
        format->kernels->histogram_piecewise(&format->order, records, count, map, sizes);
    else
        format->kernels->histogram(&format->order, records, count, map->digit, sizes);
    for (size_t bucket = 0; bucket < map->bucket_count; bucket++)
        oversize += sizes[bucket] > work.cache_records ? sizes[bucket] : 0;
    ck_assert_uint_le(oversize, count / 10);
    free(scratch);
    fixture_free(fixture);
}
END_TEST

/* For the random words' bits within the mask. With `twins`, each odd bit repeats the one below. */
static struct digits digits_of(uint64_t mask, bool twins)
{
    static uint64_t keys[20000];
    static struct tie_sample sample;
    const size_t count = ARRAY_LENGTH(keys);
    const struct key_order order = key_order_of(KEY_U64, false, 0, 64);
    const struct cpu_kernels *kernels = kernels_for(sizeof *keys, 0, false, true);

    for (size_t i = 0; i < count; i++)
        keys[i] = (twins ? (random_word(1, i) & UINT64_MAX / 3) * 3 : random_word(1, i)) & mask;

    struct ordinal_stats stats = kernels->stats(&order, (const char *)keys, count);
    struct digits digits = digits_for(&stats, count);

    digits_extend(&digits, kernels, &order, (const char *)keys, count, &sample);
    return digits;
}

START_TEST(test_digits_skip_shared_bits_and_follow_ties)
{
    struct digits two_fields = digits_of(UINT64_C(0x1ff0000007f0), false);

    ck_assert_uint_eq(two_fields.count, 2);
    ck_assert_uint_eq(two_fields.at[0].shift, 36);
    ck_assert_uint_eq(two_fields.at[1].shift, 4);
    ck_assert_uint_eq(two_fields.open_bits, 0);
    ck_assert_uint_eq(digits_of(UINT64_MAX, false).count, 2);
    ck_assert_uint_ge(digits_of(UINT64_MAX, true).count, 3);
    ck_assert_uint_le(digits_of(UINT64_MAX, true).count, 4);
}
END_TEST

/* Insertion, one pass, two passes and a partition all begin somewhere in this range. */
START_TEST(test_every_small_count)
{
    struct backend *backend = backend_with(3, TINY_CACHE_BYTES, _i % 2);

    for (uint64_t count = 0; count <= 600; count++) {
        struct order order = {SORTD_U32 + count % TYPE_COUNT, .descending = count / TYPE_COUNT % 2};

        check_generated(backend, order, count, _i, KEYS_UNIFORM);
        check_generated(backend, order, count, _i, KEYS_SPECIALS);
    }
    backend->ops->free(backend);
}
END_TEST

/* Digit widths, thread counts and streaming all change where a job's size is a power of two. */
START_TEST(test_thresholds_of_the_defaults)
{
    struct backend *backend = backend_with(4, cpu_default_settings().cache_bytes, false);
    struct order order = {.type = _i ? SORTD_U32 : SORTD_I64};

    for (uint64_t count = 1024; count <= MIB >> _i; count *= 2)
        for (uint64_t near = count - 1; near <= count + 1; near++)
            check_generated(backend, order, near, _i ? PAYLOAD_VALUES_8 : PAYLOAD_NONE,
                            KEYS_UNIFORM);
    backend->ops->free(backend);
}
END_TEST

START_TEST(test_bit_ranges)
{
    struct backend *backend = backend_with(2, TINY_CACHE_BYTES * 4, _i % 2);
    sortd_key_type type = _i / 2 ? SORTD_U64 : SORTD_U32;
    uint32_t bits = key_size(type) * 8;

    for (uint32_t low = 0; low < bits; low++) {
        uint32_t highs[] = {low + 1, low + 1 + random_word(1, low) % (bits - low), bits};

        for (size_t i = 0; i < ARRAY_LENGTH(highs); i++)
            check_generated(backend, (struct order){type, low % 2, low, highs[i]},
                            100 + random_word(i, low) % 4000, low % PAYLOAD_COUNT, KEYS_UNIFORM);
    }
    backend->ops->free(backend);
}
END_TEST

/* Each level of partition peels off only a few keys, so the recursion goes as deep as it can. */
START_TEST(test_a_ladder_of_outliers)
{
    struct backend *backend = backend_with(1 + _i % 2, _i / 2 ? MIB : TINY_CACHE_BYTES, false);
    struct sort_fixture *fixture =
        fixture_new((struct order){.type = SORTD_U64}, 20000, PAYLOAD_INDICES_4, true);
    uint64_t *keys = fixture_keys(fixture);

    for (uint64_t i = 0; i < fixture->job.count; i++)
        keys[i] = i % 300 == 0 ? UINT64_C(1) << (i / 300 % 64) : random_word(2, i) % 2;
    fixture_check(fixture, backend);
    fixture_free(fixture);
    backend->ops->free(backend);
}
END_TEST

/* Keys that are in order but for one step must be noticed, on whichever seam the step falls. */
START_TEST(test_one_descent)
{
    struct backend *backend = backend_with(2, TINY_CACHE_BYTES, _i);
    struct sort_fixture *fixture =
        fixture_new((struct order){.type = SORTD_U64}, 1100, PAYLOAD_NONE, false);
    uint64_t *keys = fixture_keys(fixture);

    for (uint64_t step = 1; step < fixture->job.count; step++) {
        for (uint64_t i = 0; i < fixture->job.count; i++)
            keys[i] = 2 * i + 3;
        keys[step] -= 3;
        fixture_check(fixture, backend);
    }
    fixture_free(fixture);
    backend->ops->free(backend);
}
END_TEST

/* Floats are ranked as plain integers unless some key needs more, so one such key must be seen. */
START_TEST(test_one_special_float)
{
    const double specials[] = {0.0, -0.0, NAN, -NAN};
    struct backend *backend = backend_with(2, TINY_CACHE_BYTES, _i / 2);
    struct sort_fixture *fixture = fixture_new((struct order){SORTD_F64, .descending = _i % 2},
                                               3000, PAYLOAD_INDICES_4, false);
    double *keys = fixture_keys(fixture);

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(specials); i++) {
        keys_generate(keys, SORTD_F64, fixture->job.count, KEYS_NORMAL, i);
        keys[i / 4 ? 0 : 1500] = specials[i % 4];
        keys[fixture->job.count - 1] = -specials[i % 4];
        fixture_check(fixture, backend);
    }
    fixture_free(fixture);
    backend->ops->free(backend);
}
END_TEST

/* Meddling ------------------------------------------------------------------------------------ */

/* The meddler writes only these bits. Every byte of the other job has the one that is left. */
#define HONEST_BITS UINT64_C(0x7f7f7f7f7f7f7f7f)
#define MEDDLED_COUNT 30000

struct meddler {
    const struct job *job;
    atomic_bool started;
    atomic_bool stop;
};

/* This race is the point of the test. */
__attribute__((no_sanitize("thread"))) static void *meddle(void *argument)
{
    struct meddler *meddler = argument;
    volatile uint64_t *keys = array_host(&meddler->job->keys);
    volatile uint64_t *out = array_host(&meddler->job->keys_out);

    for (uint64_t round = 0; !meddler->stop; round++) {
        meddler->started = round > 0;
        for (uint64_t i = 0; i < meddler->job->count; i++) {
            keys[i] = random_word(round, i) >> round % 8 * 8 & HONEST_BITS;
            if (i % 64 == 0)
                out[i] = 0;
        }
    }
    return NULL;
}

START_TEST(test_a_meddler_sees_no_other_job)
{
    const uint64_t count = MEDDLED_COUNT;
    struct backend *backend = backend_with(2, _i % 2 ? TINY_CACHE_BYTES : MIB, false);
    struct sort_fixture *victim =
        fixture_new((struct order){.type = SORTD_U64}, count, PAYLOAD_VALUES_8, false);
    struct sort_fixture *fixture =
        fixture_new((struct order){.type = SORTD_U64}, count, PAYLOAD_INDICES_4, _i / 2);
    struct meddler meddler = {.job = &fixture->job};
    pthread_t thread;

    memset(array_host(&victim->job.values), 0xff, count * sizeof(uint64_t));
    for (uint64_t i = 0; i < count; i++)
        element_set(fixture_keys(victim), 8, i, random_word(3, i) | ~HONEST_BITS);

    for (unsigned round = 0; round < 40; round++) {
        bool seen[MEDDLED_COUNT] = {false};
        uint64_t foreign_bits = 0, repeats = 0;

        fixture_run(victim, backend);
        meddler.started = meddler.stop = false;
        ck_assert_int_eq(pthread_create(&thread, NULL, meddle, &meddler), 0);
        while (!meddler.started)
            sched_yield();
        ck_assert(fixture_run(fixture, backend).plan_cached);
        meddler.stop = true;
        pthread_join(thread, NULL);

        for (uint64_t i = 0; i < count; i++) {
            uint64_t position = element_get(array_host(&fixture->job.values_out), 4, i);

            foreign_bits |= element_get(array_host(&fixture->job.keys_out), 8, i) & ~HONEST_BITS;
            repeats += position >= count || seen[position];
            seen[position % count] = true;
        }
        ck_assert_uint_eq(foreign_bits, 0);
        ck_assert_uint_eq(repeats, 0);
    }
    fixture_check(victim, backend);
    fixture_free(victim);
    fixture_free(fixture);
    backend->ops->free(backend);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("cpu sort");
    TCase *tcase = harness_case(suite, "order");

    tcase_add_loop_test(tcase, test_every_shape, 0, KEYS_DISTRIBUTION_COUNT);
    tcase_add_loop_test(tcase, test_keys_shaped_like_real_ones, 0, (int)shape_count);
    tcase_add_test(tcase, test_digits_skip_shared_bits_and_follow_ties);
    tcase_add_loop_test(tcase, test_sampled_buckets_fit_the_cache, 0, 3);
    tcase_add_loop_test(tcase, test_every_small_count, 0, PAYLOAD_COUNT);
    tcase_add_loop_test(tcase, test_thresholds_of_the_defaults, 0, 2);
    tcase_add_loop_test(tcase, test_bit_ranges, 0, 4);
    tcase_add_loop_test(tcase, test_a_ladder_of_outliers, 0, 4);
    tcase_add_loop_test(tcase, test_one_descent, 0, 2);
    tcase_add_loop_test(tcase, test_one_special_float, 0, 4);
    tcase_add_loop_test(harness_case(suite, "meddling"), test_a_meddler_sees_no_other_job, 0, 4);
    return harness_run(suite);
}
