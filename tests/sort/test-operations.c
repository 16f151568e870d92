/* Segments, top-k and indirect counts, on both back ends. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/util.h"
#include "tests/sort/meddling.h"
#include "tests/sort/trial.h"

enum {
    CPU,
    GPU,
    DIRECT_GPU,  /* whose kernels read and write shared buffers as they do exported ones */
    CHECKED_GPU, /* which must find no fault in a right result */
    BACKENDS
};

/* All tests share these daemons, since each start builds the kernels anew. */
static struct {
    const char *const *arguments;
    uint64_t count; /* for several batches, sieves or tiles */
    struct process *daemon;
} backends[BACKENDS] = {
    [CPU] = {STRINGS(ON_CPU), .count = 20000},
    [GPU] = {STRINGS(ON_TINY_GPU), .count = 5000},
    [DIRECT_GPU] = {STRINGS(ON_TINY_GPU, TUNE("direct_access=2"), TUNE("splitters_from=4000"),
                            TUNE("always_split=1"), TUNE("packing_from=0")),
                    .count = 5000},
    [CHECKED_GPU] = {STRINGS(ON_TINY_GPU, "--verify", TUNE("submission_keys=2000"),
                             TUNE("import=0")),
                     .count = 5000},
};

static void start_daemons(void)
{
    for (int i = 0; i < BACKENDS; i++)
        backends[i].daemon = harness_start(backends[i].arguments, NULL);
}

static void stop_daemons(void)
{
    for (int i = 0; i < BACKENDS; i++)
        harness_stop(backends[i].daemon);
}

/* Few shapes of record, since the GPU compiles each anew, but every kind of key and of payload. */
static const struct {
    struct order order;
    enum payload payload;
} kinds[] = {
    {{.type = SORTD_U32}, PAYLOAD_NONE},
    {{SORTD_U32, .bit_low = 3, .bit_high = 14}, PAYLOAD_NONE},
    {{.type = SORTD_I32}, PAYLOAD_NONE},
    {{.type = SORTD_F32}, PAYLOAD_INDICES_4},
    {{.type = SORTD_F32}, PAYLOAD_VALUES_4},
    {{.type = SORTD_U64}, PAYLOAD_VALUES_8},
    {{SORTD_U64, .bit_low = 30, .bit_high = 37}, PAYLOAD_INDICES_8},
    {{.type = SORTD_I64}, PAYLOAD_INDICES_8},
};

/* Draws all but the operation, with a count from half of most_count up. */
static struct trial draw(uint64_t seed, uint64_t most_count)
{
    struct trial trial = {
        .order = kinds[seed % ARRAY_LENGTH(kinds)].order,
        .count = most_count - random_word(seed, 1) % (most_count / 2 + 1),
        .distribution = random_word(seed, 2) % KEYS_DISTRIBUTION_COUNT,
        .seed = seed,
        .payload = kinds[seed % ARRAY_LENGTH(kinds)].payload,
    };

    trial.order.descending = random_word(seed, 3) & 1;
    trial_vary(&trial);
    return trial;
}

/* Now and then a trial is run again, by an algorithm that is named. */
static void run_drawn(struct rig *rig, struct trial trial)
{
    const sortd_algorithm *algorithms = rig_algorithms(rig);
    size_t count = 1;

    trial_run(rig, &trial);
    while (algorithms[count])
        count++;
    trial.algorithm = algorithms[random_word(trial.seed, 4) % count];
    if (random_word(trial.seed, 5) % 4 == 0)
        trial_run(rig, &trial);
}

START_TEST(every_cut)
{
    const uint64_t counts[] = {0, 1, 2, 40, 250, backends[_i].count};
    struct rig rig = rig_join(backends[_i].daemon);
    uint64_t seed = 0;

    for (enum cut cut = CUT_NO_SEGMENT; cut < CUT_COUNT; cut++) {
        for (size_t i = 0; i < ARRAY_LENGTH(counts) + ARRAY_LENGTH(kinds) - 1; i++) {
            struct trial trial = draw(seed++, counts[min_u64(i, ARRAY_LENGTH(counts) - 1)]);

            trial.cut = cut;
            trial.in_segment = seed / ARRAY_LENGTH(kinds) % 2;
            run_drawn(&rig, trial);
        }
    }
    if (_i != CPU)
        rig_assert_took(&rig, STRINGS("sort-tiny", "sort-medium-2", "sort-medium-3", "block-stages",
                                      "downsweep"));
    rig_leave(&rig);
}
END_TEST

/* Spoils the offset at this index, and some later ones, which the refusal must not name. */
static void check_bad_offset(struct rig *rig, struct trial trial, uint64_t index, uint64_t offset)
{
    uint64_t *offsets = trial.segments.offsets;
    char message[128];

    offsets[index] = offset;
    for (uint64_t i = index + 1; i <= trial.segments.count; i += 1 + random_word(index, i) % 99)
        offsets[i] = i % 2 ? 0 : UINT64_MAX;
    snprintf(message, sizeof message, "segments[%" PRIu64 "] is %" PRIu64 ", %s", index, offset,
             offset > trial.count ? "past the count" : "less than the offset before it");
    trial.refusal = message;
    run_drawn(rig, trial);
}

START_TEST(bad_offsets_are_refused)
{
    static const enum cut cuts[] = {CUT_TINY, CUT_NO_SEGMENT, CUT_ONE_HUGE, CUT_WHOLE, CUT_MEDIUM};
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < ARRAY_LENGTH(cuts) * 3 * 4; seed++) {
        struct trial trial = draw(seed, seed % 7 == 6 ? 0 : backends[_i].count);
        struct segments segments = segments_generate(cuts[seed / 12], trial.count, seed);
        const uint64_t indices[] = {0, random_word(seed, 6) % (segments.count + 1), segments.count};
        uint64_t index = indices[seed / 4 % 3];
        uint64_t before = index ? segments.offsets[index - 1] : 0;

        /* The third would be right if it were cut to 32 bits. */
        const uint64_t faults[] = {before - 1, trial.count + 1, segments.offsets[index] + 4 * GIB,
                                   UINT64_MAX - 1};

        trial.segments = segments;
        check_bad_offset(&rig, trial, index, faults[seed % 4]);
        free(segments.offsets);
    }

    struct trial sound = draw(0, backends[_i].count);

    sound.cut = CUT_ANY_SIZE;
    trial_run(&rig, &sound);
    rig_leave(&rig);
}
END_TEST

START_TEST(every_top_count)
{
    const uint64_t counts[] = {0, 1, 200, backends[_i].count, backends[_i].count};
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < ARRAY_LENGTH(counts) * 11; seed++) {
        struct trial trial = draw(seed, counts[seed / 11]);
        uint64_t all = trial.count;
        const uint64_t top_counts[11] = {0,       1,   2,       37,          all / 16,  all / 2,
                                         all - 1, all, all + 1, 4 * GIB + 1, UINT64_MAX};

        trial.is_top = true;
        trial.top_count = top_counts[seed % 11];
        run_drawn(&rig, trial);
    }
    rig_leave(&rig);
}
END_TEST

/* Most distributions have ties at the cut, of which only the earliest belong to the result. */
START_TEST(the_top_of_every_distribution)
{
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < UINT64_C(5) * KEYS_DISTRIBUTION_COUNT; seed++) {
        struct trial trial = draw(seed, backends[_i].count);

        trial.distribution = seed / 5;
        trial.is_top = true;
        trial.top_count = 1 + random_word(seed, 6) % (trial.count >> 2 * (seed % 5));
        run_drawn(&rig, trial);
    }
    if (_i != CPU)
        rig_assert_took(&rig, STRINGS("threshold", "failed threshold", "count-rows", "compact"));
    rig_leave(&rig);
}
END_TEST

START_TEST(the_top_of_every_cut)
{
    static const uint64_t top_counts[] = {0, 1, 5, 70, 300, UINT64_MAX};
    struct rig rig = rig_join(backends[_i].daemon);
    uint64_t seed = 0;

    for (enum cut cut = CUT_NO_SEGMENT; cut < CUT_COUNT; cut++) {
        for (size_t i = 0; i < ARRAY_LENGTH(top_counts); i++, seed++) {
            struct trial trial = draw(seed, seed % 7 == 6 ? seed % 5 : backends[_i].count);

            trial.cut = cut;
            trial.is_top = true;
            trial.top_count = top_counts[i];
            trial.in_segment = random_word(seed, 7) & 1;
            run_drawn(&rig, trial);
        }
    }
    rig_leave(&rig);
}
END_TEST

/* Segments long enough for the GPU's filter, with an empty and a short one among them. */
START_TEST(the_top_of_long_segments)
{
    uint64_t offsets[] = {3, 2500, 2500, 2510, 6800, 9000};
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < KEYS_DISTRIBUTION_COUNT; seed++) {
        struct trial trial = draw(seed, 0);

        trial.count = 9001;
        trial.distribution = seed;
        trial.segments = (struct segments){offsets, ARRAY_LENGTH(offsets) - 1};
        trial.is_top = true;
        trial.top_count = 1 + random_word(seed, 6) % 200;
        trial.in_segment = random_word(seed, 7) & 1;
        run_drawn(&rig, trial);
    }
    if (_i == GPU || _i == DIRECT_GPU)
        rig_assert_took(&rig, STRINGS("filter"));
    rig_leave(&rig);
}
END_TEST

START_TEST(the_top_of_a_segment_too_long_to_filter)
{
    uint64_t offsets[] = {0, 10, 140000, 142000};
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < 3; seed++) {
        struct trial trial = draw(seed + 2, 0);

        trial.count = 142000;
        trial.segments = (struct segments){offsets, ARRAY_LENGTH(offsets) - 1};
        trial.keys = (struct route){PLACE_EXPORTED, PLACE_EXPORTED, seed % 2};
        trial.is_top = true;
        trial.top_count = 20;
        trial_run(&rig, &trial);
    }
    rig_assert_took(&rig, STRINGS("too long to filter"));
    rig_leave(&rig);
}
END_TEST

/* Gives the trial these segments, and draws its routes and any top count within these bounds. */
static struct trial over_segments(struct trial trial, uint64_t seed, struct segments segments,
                                  uint64_t least_top, uint64_t most_top)
{
    trial.seed = seed;
    trial_vary(&trial);
    trial.count = segments.offsets[segments.count];
    trial.segments = segments;
    trial.in_segment = random_word(seed, 41) & 1;
    if (trial.is_top)
        trial.top_count = least_top + random_word(seed, 42) % (most_top - least_top + 1);
    if (random_word(seed, 43) % 3 == 0)
        trial.keys = trial.values = (struct route){PLACE_EXPORTED, PLACE_EXPORTED, seed & 1};
    return trial;
}

/* A kernel plans all of a job of short segments, unless one is long or a key is left out. */
START_TEST(short_segments_and_one_that_differs)
{
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < 96; seed++) {
        uint64_t offsets[41] = {seed % 8 == 5};
        struct trial trial = draw(seed / 8, 0);

        for (size_t i = 1; i < ARRAY_LENGTH(offsets); i++)
            offsets[i] = offsets[i - 1] + random_word(seed, i) % (i % 2 ? 60 : 250);
        offsets[40] += seed % 8 == 6 ? 1500 : 0;

        trial.is_top = seed / 8 % 3 == 0;
        trial = over_segments(trial, seed, (struct segments){offsets, 40}, 1, 100);
        if (seed % 8 == 7)
            check_bad_offset(&rig, trial, 40, trial.count + 1);
        else
            run_drawn(&rig, trial);
    }
    rig_assert_took(&rig,
                    STRINGS("planned segments", "partly planned segments", "unplanned segments"));
    rig_leave(&rig);
}
END_TEST

/* It also plans all of a job of mostly long segments, unless one is huge or a key is left out. */
START_TEST(long_segments_and_one_that_differs)
{
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < 36; seed++) {
        uint64_t offsets[9] = {seed % 6 == 3};
        struct trial trial = draw(seed / 6 + seed % 3, 0);

        for (size_t i = 1; i < ARRAY_LENGTH(offsets); i++)
            offsets[i] =
                offsets[i - 1] + (i % 4 ? 1500 : 0) + random_word(seed, i) % (i % 4 ? 900 : 200);
        offsets[8] += seed % 6 == 4 ? 17000 : 0;

        trial.is_top = seed / 6 % 3 == 0;
        trial = over_segments(trial, seed, (struct segments){offsets, 8}, 600, 1799);
        if (seed % 6 == 5)
            check_bad_offset(&rig, trial, 8, trial.count + 1);
        else
            trial_run(&rig, &trial);
    }
    rig_assert_took(&rig, STRINGS("planned long segments"));
    rig_leave(&rig);
}
END_TEST

START_TEST(every_indirect_count)
{
    const uint64_t capacities[] = {0, 60, 700, backends[_i].count, backends[_i].count};
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < ARRAY_LENGTH(capacities) * 9 * 2; seed++) {
        struct trial trial = draw(seed, capacities[seed / 18]);
        uint32_t all = (uint32_t)trial.count;
        const uint32_t counts[9] = {0, 1, 50, all / 3, all - 1, all, all + 1, 1U << 31, UINT32_MAX};

        trial.is_indirect = true;
        trial.indirect_count = counts[seed % 9];
        trial.is_top = seed / 9 % 2;
        trial.top_count = trial.is_top ? random_word(seed, 6) % (all / 2 + 2) : 0;
        run_drawn(&rig, trial);
    }
    rig_leave(&rig);
}
END_TEST

/* Of plain sorts, segments, top-k and indirect counts, in turn. */
static struct trial draw_operation(uint64_t seed, uint64_t most_count)
{
    struct trial trial = draw(seed / 4, most_count);

    if (seed % 4 == 1)
        trial.cut = CUT_NO_SEGMENT + random_word(seed, 6) % (CUT_COUNT - CUT_NO_SEGMENT);
    trial.is_top = seed % 4 == 2 || seed % 8 == 5;
    trial.top_count = trial.is_top ? 1 + random_word(seed, 6) % 100 : 0;
    trial.is_indirect = seed % 4 == 3;
    trial.indirect_count = random_word(seed, 6) % (trial.count + 1);
    return trial;
}

START_TEST(between_exported_and_private_buffers)
{
    static const struct route routes[] = {
        {PLACE_EXPORTED, PLACE_DEVICE, true},
        {PLACE_DEVICE, PLACE_EXPORTED, true},
        {PLACE_EXPORTED, PLACE_EXPORTED, false},
    };
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < 4 * ARRAY_LENGTH(routes) * ARRAY_LENGTH(routes); seed++) {
        struct trial trial = draw_operation(seed, 5000);

        trial.keys = routes[seed / 4 % ARRAY_LENGTH(routes)];
        trial.values = routes[seed / 4 / ARRAY_LENGTH(routes)];
        trial.control = seed / 4 % 2 ? PLACE_EXPORTED : PLACE_DEVICE;
        run_drawn(&rig, trial);
    }
    rig_leave(&rig);
}
END_TEST

/* A reservation's method is that of its largest job, and so meets counts that it never would. */
START_TEST(far_below_a_reservation)
{
    static const uint64_t counts[] = {1, 3, 100, 700};
    struct rig rig = rig_join(backends[_i].daemon);

    for (uint64_t seed = 0; seed < 4 * ARRAY_LENGTH(counts); seed++) {
        struct trial trial = draw_operation(seed % 4, counts[seed / 4]);

        trial.keys = (struct route){seed / 4 % 2 ? PLACE_SHARED : PLACE_DEVICE, PLACE_DEVICE, true};
        trial.control = PLACE_DEVICE;
        trial.headroom = 9000;
        trial_run_each(&rig, trial);
    }
    rig_leave(&rig);
}
END_TEST

START_TEST(offsets_and_counts_are_read_once)
{
    struct rig rig = rig_join(backends[_i / 2].daemon);

    meddle_with_bounds(&rig, backends[_i / 2].count, _i % 2);
    rig_leave(&rig);
}
END_TEST

/* For the back ends from `first` up to `end`. */
static void add_tests(TCase *tcase, int first, int end)
{
    int first_gpu = first == CPU ? GPU : first;

    tcase_add_unchecked_fixture(tcase, start_daemons, stop_daemons);
    tcase_add_loop_test(tcase, every_cut, first, end);
    tcase_add_loop_test(tcase, bad_offsets_are_refused, first, end);
    tcase_add_loop_test(tcase, every_top_count, first, end);
    tcase_add_loop_test(tcase, the_top_of_every_distribution, first, end);
    tcase_add_loop_test(tcase, the_top_of_every_cut, first, end);
    tcase_add_loop_test(tcase, the_top_of_long_segments, first, end);
    tcase_add_loop_test(tcase, the_top_of_a_segment_too_long_to_filter, first_gpu,
                        min_u64(end, CHECKED_GPU));
    tcase_add_loop_test(tcase, long_segments_and_one_that_differs, first_gpu,
                        min_u64(end, CHECKED_GPU));
    tcase_add_loop_test(tcase, short_segments_and_one_that_differs, first_gpu,
                        min_u64(end, CHECKED_GPU));
    tcase_add_loop_test(tcase, every_indirect_count, first, end);
    tcase_add_loop_test(tcase, between_exported_and_private_buffers, first_gpu, end);
    tcase_add_loop_test(tcase, far_below_a_reservation, first_gpu, end);
    tcase_add_loop_test(tcase, offsets_and_counts_are_read_once, 2 * first, 2 * end);
}

int main(void)
{
    Suite *suite = suite_create("operations");
    TCase *variants = rig_case(suite, "variants");

    add_tests(rig_case(suite, "operations"), CPU, DIRECT_GPU);
    add_tests(variants, DIRECT_GPU, BACKENDS);
    tcase_set_tags(variants, "variants");
    return harness_run(suite);
}
