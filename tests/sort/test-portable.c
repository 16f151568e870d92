/* What an untuned GPU runs: reduce-scan, bitonic, their tiers and the self-test. */
#include <string.h>

#include "daemon/util.h"
#include "shaders/spirv.h"
#include "tests/sort/trial.h"

#define PORTABLE TUNE("subgroups=0")
#define FALLBACK "falling back to the portable kernels"

/* Lavapipe then claims subgroups of 32, and runs them wrongly. */
#define BROKEN_SUBGROUPS "LP_NATIVE_VECTOR_WIDTH=1024"

static const struct {
    const char *name;
    const char *const *arguments;
    const char *const *environment;
    sortd_key_type type;
    enum payload payload;
    const char *downsweep; /* the kernel that must run */
} shapes[] = {
    {"portable-32", STRINGS(ON_TINY_GPU, PORTABLE, TUNE("portable_workgroup=96")), NULL, SORTD_F32,
     PAYLOAD_VALUES_8, "downsweep-portable"},
    {"portable-64", STRINGS(ON_GPU, PORTABLE, TUNE("trace=1")), STRINGS(EIGHT_THREADS), SORTD_I64,
     PAYLOAD_INDICES_4, "downsweep-portable"},
    {"portable-bits-2", STRINGS(ON_TINY_GPU, PORTABLE, TUNE("scan_bits=2")), NULL, SORTD_U32,
     PAYLOAD_NONE, "downsweep-portable"},
    {"bits-1", STRINGS(ON_TINY_GPU, TUNE("scan_bits=1")), NULL, SORTD_U32, PAYLOAD_VALUES_4,
     "downsweep"},
    {"bits-4", STRINGS(ON_TINY_GPU, TUNE("scan_bits=4")), NULL, SORTD_U32, PAYLOAD_VALUES_4,
     "downsweep"},
    {"bits-7", STRINGS(ON_TINY_GPU, TUNE("scan_bits=7"), TUNE("workgroup=96")), NULL, SORTD_U32,
     PAYLOAD_VALUES_4, "downsweep"},
    {"short-submissions", STRINGS(ON_TINY_GPU, TUNE("submission_keys=700")), NULL, SORTD_U32,
     PAYLOAD_VALUES_4, "downsweep"},
    {"rows-of-groups", STRINGS(ON_TINY_GPU, TUNE("max_groups=7"), TUNE("import=0")), NULL,
     SORTD_U32, PAYLOAD_NONE, "downsweep"},
};

static const sortd_algorithm *const portable_algorithms =
    ALGORITHMS(SORTD_ALGORITHM_REDUCE_SCAN, SORTD_ALGORITHM_BITONIC);

START_TEST(in_another_shape)
{
    struct rig rig = rig_start(shapes[_i].arguments, shapes[_i].environment);
    struct trial trial = {.order.type = shapes[_i].type, .payload = shapes[_i].payload};

    rig.algorithms = portable_algorithms;
    for (; trial.distribution < KEYS_DISTRIBUTION_COUNT; trial.distribution += 3) {
        trial_vary(&trial);
        trial.count = 1 + random_word(trial.seed, 0) % 5000;
        trial.order.descending = trial.seed % 2;
        trial_run_each(&rig, trial);
    }
    rig_assert_took(&rig, STRINGS(shapes[_i].downsweep, "block-stages", "global-stage"));
    rig_stop(&rig);
}
END_TEST

START_TEST(every_operation_is_portable)
{
    struct rig rig = rig_start(
        STRINGS(ON_GPU, PORTABLE, TUNE("max_groups=7"), TUNE("portable_workgroup=256")), NULL);
    struct trial trial = {{.type = SORTD_I64},
                          .count = 60000,
                          .payload = PAYLOAD_INDICES_4,
                          .distribution = KEYS_DUPLICATES};

    for (trial.cut = CUT_NO_SEGMENT; trial.cut < CUT_COUNT; trial.cut++) {
        trial_vary(&trial);
        trial_run(&rig, &trial);
    }
    trial.cut = CUT_NONE;
    trial.keys = trial.values = (struct route){PLACE_DEVICE, PLACE_DEVICE, true};
    trial.control = PLACE_DEVICE;
    trial.is_indirect = true;
    trial.indirect_count = 55000;
    trial_run(&rig, &trial);
    trial.is_top = true;
    trial.top_count = 100;
    trial_run(&rig, &trial);
    rig_stop(&rig);
}
END_TEST

/* More strips than one round of a row's sum takes, and long segments enough to list in parts. */
START_TEST(many_strips)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);
    struct trial trial = {{SORTD_U32, .bit_high = 8}, .count = UINT64_C(2200) * 257};
    uint64_t offsets[2201];

    for (size_t i = 0; i < ARRAY_LENGTH(offsets); i++)
        offsets[i] = 257 * i;
    trial.segments = (struct segments){.offsets = offsets, .count = ARRAY_LENGTH(offsets) - 1};
    trial_run(&rig, &trial);
    rig_stop(&rig);
}
END_TEST

/* A huge segment has a sort of its own, even if none is named. */
START_TEST(huge_segments_beside_long_ones)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);
    uint64_t offsets[] = {3, 20000, 20300, 21000, 40000, 40001};
    struct trial trial = {
        {.type = SORTD_U32}, .count = 40010, .segments = {offsets, ARRAY_LENGTH(offsets) - 1}};

    trial_run(&rig, &trial);
    rig_assert_took(&rig, STRINGS("downsweep", "pass"));
    rig_stop(&rig);
}
END_TEST

static void assert_sorts_by(struct rig *rig, uint64_t count, sortd_algorithm algorithm)
{
    struct trial trial = {{.type = SORTD_U64}, .count = count, .payload = PAYLOAD_INDICES_4};

    ck_assert_int_eq(trial_run(rig, &trial).algorithm, algorithm);
}

static void assert_is_portable(struct rig *rig)
{
    sortd_job job = {sizeof job, SORTD_U32, .count = 10, .algorithm = SORTD_ALGORITHM_ONESWEEP,
                     .keys.buffer = rig_buffer(rig, SORTD_BUFFER_SHARED, MIB)};

    assert_result(rig->client, sortd_run(rig->client, &job, NULL), SORTD_E_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(sortd_message(rig->client), "subgroup"));
    assert_sorts_by(rig, 1000, SORTD_ALGORITHM_BITONIC);
    assert_sorts_by(rig, 5000, SORTD_ALGORITHM_REDUCE_SCAN);
}

START_TEST(a_sound_driver_passes_the_self_test)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU, TUNE("self_test=1")), NULL);

    ck_assert_ptr_null(strstr(process_log(rig.daemon), FALLBACK));
    ck_assert_uint_eq(client_metric(rig.client, "memory_bytes"), 0);
    ck_assert_uint_eq(client_metric(rig.client, "plans"), 0);
    assert_sorts_by(&rig, 1000, SORTD_ALGORITHM_HYBRID);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_self_test_takes_the_sample_sorts_paths)
{
    struct rig rig =
        rig_start(STRINGS(ON_TINY_GPU, TUNE("self_test=1"), TUNE("splitters_from=1")), NULL);

    ck_assert(!rig_took(&rig, "sample sort"));
    trial_run(&rig, &(struct trial){{.type = SORTD_U64},
                                    .count = 1000,
                                    .payload = PAYLOAD_VALUES_4,
                                    .algorithm = SORTD_ALGORITHM_HYBRID});
    rig_assert_took(&rig, STRINGS("sample sort", "bucket of equal keys", "copy-equal",
                                  "large sample", "huge bucket"));
    rig_stop(&rig);
}
END_TEST

/* The jobs here are too small for any of these paths, so it is the self-test that takes them. */
START_TEST(the_self_test_takes_every_path_of_its_job)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU, TUNE("self_test=1")), NULL);
    struct trial trial = {{.type = SORTD_U32}, .count = 1, .algorithm = SORTD_ALGORITHM_ONESWEEP};

    rig_assert_took(&rig,
                    STRINGS("subgroup-probe", "block-stages", "downsweep", "ballot ranking",
                            "merge", "one coarse pass", "oversize buckets", "block merge sort",
                            "bucket in halves", "bucket in pieces", "reversed",
                            "reversed with ties", "ordered runs", "input in place", "ranking again",
                            "late tile", "two coarse passes", "no bins"));
    ck_assert(!rig_took(&rig, "atomic ranking"));
    trial_run(&rig, &trial);
    rig_assert_took(&rig, STRINGS("atomic ranking"));

    trial.cut = CUT_WHOLE;
    trial_run(&rig, &trial);
    rig_assert_took(&rig, STRINGS("sort-medium-2", "sort-medium-3", "block radix sort"));

    trial.cut = CUT_NONE;
    trial.is_top = true;
    trial.top_count = 1;
    trial_run(&rig, &trial);
    rig_assert_took(&rig, STRINGS("threshold", "count-rows", "compact"));

    trial.cut = CUT_WHOLE;
    trial_run(&rig, &trial);
    rig_assert_took(&rig, STRINGS("filter", "deliver"));
    rig_stop(&rig);
}
END_TEST

START_TEST(a_failed_self_test_falls_back)
{
    struct rig rig = rig_start(STRINGS(ON_GPU, TUNE("chained=1"), TUNE("self_test=2")), NULL);

    ck_assert_ptr_nonnull(strstr(process_log(rig.daemon), FALLBACK));
    assert_is_portable(&rig);
    rig_stop(&rig);
}
END_TEST

/* Other drivers ignore the setting, and must then pass. */
START_TEST(a_broken_driver_still_sorts)
{
    struct rig rig = rig_start(STRINGS(ON_GPU), STRINGS(BROKEN_SUBGROUPS));
    bool is_broken = strstr(process_log(rig.daemon), "1024 bits");

    ck_assert(is_broken == (strstr(process_log(rig.daemon), FALLBACK) != NULL));
    if (is_broken)
        assert_is_portable(&rig);
    rig_stop(&rig);
}
END_TEST

START_TEST(an_unknown_device_takes_reduce_scan)
{
    struct rig rig = rig_start(STRINGS(ON_GPU), NULL);
    bool is_unknown = strstr(process_log(rig.daemon), "no particular device");

    assert_sorts_by(&rig, 5000, is_unknown ? SORTD_ALGORITHM_REDUCE_SCAN : SORTD_ALGORITHM_HYBRID);
    rig_stop(&rig);
}
END_TEST

/* A module opens with five words of header, and then its OpCapability instructions. */
static bool asks_for_subgroups(const struct module *module)
{
    const uint32_t op_capability = 2 << 16 | 17;
    const uint32_t group_non_uniform = 61; /* and its seven kinds of operation */

    for (const uint32_t *word = module->words + 5; *word == op_capability; word += 2) {
        if (word[1] >= group_non_uniform && word[1] <= group_non_uniform + 7)
            return true;
    }
    return false;
}

START_TEST(portable_kernels_ask_for_no_subgroups)
{
    const struct module *const portable[] = {
        upsweep_modules,
        scan_modules,
        downsweep_portable_modules,
        copy_modules,
        block_stages_modules,
        global_stage_modules,
        classify_modules,
        sort_tiny_modules,
        count_rows_modules,
        compact_modules,
        verify_modules,
        choose_threshold_modules,
        mark_candidates_modules,
        gather_candidates_modules,
        place_tops_modules,
        filter_top_modules,
        deliver_modules,
    };

    ck_assert(asks_for_subgroups(downsweep_modules));
    for (size_t i = 0; i < 2 * ARRAY_LENGTH(portable); i++)
        ck_assert_msg(!asks_for_subgroups(&portable[i / 2][i % 2]), "module %zu does", i);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("portable");
    TCase *choice = rig_case(suite, "choice");
    TCase *broken = rig_case(suite, "broken");

    tcase_set_tags(broken, "subgroups-16"); /* or more, which lavapipe 26 aborts on too */
    for (int i = 0; i < (int)ARRAY_LENGTH(shapes); i++)
        tcase_add_loop_test(rig_case(suite, shapes[i].name), in_another_shape, i, i + 1);
    tcase_add_test(rig_case(suite, "operations"), every_operation_is_portable);
    tcase_add_test(rig_case(suite, "strips"), many_strips);
    tcase_add_test(rig_case(suite, "huge"), huge_segments_beside_long_ones);
    tcase_add_test(choice, a_sound_driver_passes_the_self_test);
    tcase_add_test(choice, the_self_test_takes_every_path_of_its_job);
    tcase_add_test(choice, the_self_test_takes_the_sample_sorts_paths);
    tcase_add_test(choice, a_failed_self_test_falls_back);
    tcase_add_test(broken, a_broken_driver_still_sorts);
    tcase_add_test(choice, an_unknown_device_takes_reduce_scan);
    tcase_add_test(choice, portable_kernels_ask_for_no_subgroups);
    return harness_run(suite);
}
