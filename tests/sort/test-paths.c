/*
 * The GPU's rare paths and other shapes, each forced by a switch and given every distribution.
 */
#include "daemon/util.h"
#include "tests/sort/trial.h"

/* Not a power of two, and more subgroups than lanes when those are 4 or 8. */
#define ON_ODD_GPU                                                                        \
    ON_GPU, TUNE("workgroup=96"), TUNE("keys_per_thread=3"), TUNE("finish_workgroup=96"), \
        TUNE("finish_keys_per_thread=5"), TUNE("chained=1"), TUNE("self_test=0"), TUNE("trace=1")

/* test-portable.c has the other algorithms' paths. */
static const sortd_algorithm *const chained =
    ALGORITHMS(SORTD_ALGORITHM_ONESWEEP, SORTD_ALGORITHM_HYBRID);

struct path {
    const char *name;
    const char *const *arguments;
    const char *const *environment;
    uint64_t count;
    const char *const *taken; /* the paths that the daemon must log */
};

#define EVERY_RANKING "atomic ranking", "ballot ranking", "block merge sort", "ranking again"
#define PACKING TUNE("packing_from=0")
#define SPLITTING TUNE("splitters_from=1"), TUNE("always_split=1")

/* These reuse the shaders of the tiny tuning, so each can afford several kinds of key. */
static const struct path switches[] = {
    {"threads", STRINGS(ON_TINY_GPU), STRINGS(EIGHT_THREADS), 5000,
     STRINGS(EVERY_RANKING, "plain passes", "direct access", "in order", "reversed",
             "reversed with ties", "ordered runs")},
    {"recount", STRINGS(ON_TINY_GPU, TUNE("polls=0"), PACKING), STRINGS(EIGHT_THREADS), 1500,
     STRINGS("late tile", "packed bits")},
    {"staging", STRINGS(ON_TINY_GPU, TUNE("import=0"), TUNE("end_markers=1")), NULL, 1000,
     STRINGS("staged job", "reused commands")},
    {"no-markers", STRINGS(ON_TINY_GPU, TUNE("end_markers=0")), NULL, 1000,
     STRINGS("reused commands")},
    {"no-direct-access", STRINGS(ON_TINY_GPU, TUNE("direct_access=0")), NULL, 1000,
     STRINGS("copied output")},
    {"in-place", STRINGS(ON_TINY_GPU, TUNE("direct_access=2"), PACKING), NULL, 2000,
     STRINGS("input in place", "in order", "packed bits")},
    {"in-place-oversize", STRINGS(ON_TINY_GPU, TUNE("direct_access=2"), TUNE("hybrid_passes=1")),
     NULL, 12000, STRINGS("input in place", "oversize buckets")},
    {"in-place-splitters", STRINGS(ON_TINY_GPU, SPLITTING, TUNE("direct_access=2")), NULL, 3000,
     STRINGS("input in place", "bucket of equal keys", "copy-equal")},
    {"slices", STRINGS(ON_TINY_GPU, TUNE("slice_bytes=4096")), NULL, 3000,
     STRINGS("imported slices", "overlap", "merge")},
    {"staged-slices", STRINGS(ON_TINY_GPU, TUNE("import=0"), TUNE("slice_bytes=4096")), NULL, 3000,
     STRINGS("staged slices", "overlap")},
    {"one-pass", STRINGS(ON_TINY_GPU, TUNE("hybrid_passes=1")), NULL, 12000,
     STRINGS("one coarse pass", "bucket in halves", "bucket in pieces", "oversize buckets")},
    {"two-passes", STRINGS(ON_TINY_GPU, TUNE("hybrid_passes=2")), NULL, 2000,
     STRINGS("two coarse passes")},
    {"three-passes", STRINGS(ON_TINY_GPU, TUNE("hybrid_passes=3")), NULL, 2000,
     STRINGS("three coarse passes")},
    {"splitters", STRINGS(ON_TINY_GPU, SPLITTING), STRINGS(EIGHT_THREADS), 6000,
     STRINGS("sample sort", "bucket of equal keys", "block merge sort", "second block merge sort")},
    {"trial", STRINGS(ON_TINY_GPU, SPLITTING, TUNE("trial_from=0")), NULL, 12000,
     STRINGS("judge-trial", "no bins")},
    {"splitters-if-quicker", STRINGS(ON_TINY_GPU, TUNE("splitters_from=1")), NULL, 20000,
     STRINGS("sample sort", "one coarse pass", "plain passes")},
    {"few-splitters", STRINGS(ON_TINY_GPU, SPLITTING, TUNE("split_bits=1")), NULL, 6000,
     STRINGS("sample sort", "bucket in pieces")},
    {"too-few-splitters", STRINGS(ON_TINY_GPU, SPLITTING, TUNE("split_bits=1")), NULL, 17000,
     STRINGS("huge bucket")},
    {"large-samples", STRINGS(ON_TINY_GPU, SPLITTING, TUNE("split_bits=3")), NULL, 30000,
     STRINGS("sample sort", "large sample")},
    {"rows-of-groups", STRINGS(ON_TINY_GPU, TUNE("max_groups=7")), NULL, 2000,
     STRINGS("rows of workgroups")},
    {"rows-of-splitters", STRINGS(ON_TINY_GPU, SPLITTING, TUNE("max_groups=7")), NULL, 2000,
     STRINGS("rows of workgroups", "sample sort")},
    {"short-splitters", STRINGS(ON_TINY_GPU, SPLITTING, TUNE("submission_keys=700")), NULL, 2000,
     STRINGS("split dispatch", "sample sort")},
    {"short-submissions",
     STRINGS(ON_TINY_GPU, TUNE("submission_keys=700"), TUNE("hybrid_passes=1"), PACKING), NULL,
     3000, STRINGS("split submission", "split dispatch", "bucket in pieces", "packed bits")},
};

struct shape {
    struct path path;
    sortd_key_type type;
    enum payload payload;
};

#define BOTH_ALGORITHMS STRINGS("pass", "coarse-pass", "ballot ranking")

/* Each of these compiles anew, so it gets one kind. */
static const struct shape shapes[] = {
    {{"subgroups-4", STRINGS(ON_ODD_GPU), STRINGS(SUBGROUPS_OF_4), 2000, BOTH_ALGORITHMS},
     SORTD_F64,
     PAYLOAD_VALUES_4},
    {{"subgroups-8", STRINGS(ON_ODD_GPU), STRINGS(SUBGROUPS_OF_8), 2000, STRINGS("atomic ranking")},
     SORTD_U32,
     PAYLOAD_NONE},
    {{"subgroups-16", STRINGS(ON_ODD_GPU), STRINGS(SUBGROUPS_OF_16), 2000, BOTH_ALGORITHMS},
     SORTD_F32,
     PAYLOAD_INDICES_8},
    {{"splitters-4", STRINGS(ON_ODD_GPU, SPLITTING), STRINGS(SUBGROUPS_OF_4), 3000,
      STRINGS("sample sort")},
     SORTD_F64,
     PAYLOAD_VALUES_4},
    {{"bitonic-merge",
      STRINGS(ON_TINY_GPU, SPLITTING, TUNE("finish_workgroup=32"),
              TUNE("finish_keys_per_thread=18")),
      NULL, 4000, STRINGS("block merge sort")},
     SORTD_U64,
     PAYLOAD_VALUES_4},
    {{"odd-bitonic-merge",
      STRINGS(ON_TINY_GPU, TUNE("finish_workgroup=32"), TUNE("finish_keys_per_thread=8")), NULL,
      4000, STRINGS("block merge sort")},
     SORTD_F32,
     PAYLOAD_NONE},
    {{"digits-4", STRINGS(ON_TINY_GPU, TUNE("digit_bits=4"), PACKING), NULL, 4000, BOTH_ALGORITHMS},
     SORTD_I64,
     PAYLOAD_VALUES_4},
    {{"digits-7", STRINGS(ON_TINY_GPU, TUNE("digit_bits=7"), PACKING), NULL, 2000, BOTH_ALGORITHMS},
     SORTD_U32,
     PAYLOAD_VALUES_8},
    {{"digits-9", STRINGS(ON_TINY_GPU, TUNE("digit_bits=9"), PACKING), NULL, 2000, BOTH_ALGORITHMS},
     SORTD_U64,
     PAYLOAD_INDICES_4},
};

/* With many keys for each thread, which lavapipe takes long to compile. */
static const struct shape deep_shapes[] = {
    {{"default-4", STRINGS(ON_GPU), STRINGS(SUBGROUPS_OF_4), 9000, NULL},
     SORTD_I32,
     PAYLOAD_INDICES_8},
    {{"default-16", STRINGS(ON_GPU), STRINGS(SUBGROUPS_OF_16), 9000, NULL},
     SORTD_U64,
     PAYLOAD_VALUES_8},
    /* Deep enough for the kernels that run alone to get twice the threads. */
    {{"doubled",
      STRINGS(ON_TINY_GPU, TUNE("finish_workgroup=32"), TUNE("finish_keys_per_thread=32")),
      STRINGS(SUBGROUPS_OF_16), 6000, BOTH_ALGORITHMS},
     SORTD_U32,
     PAYLOAD_VALUES_4},
};

/*
 * With no payload, a pass ranks some of a tile's batches by atomics and others by ballots. These
 * have several batches to a tile, and runs of ties that are about as long as a tile.
 */
static const struct path mixed_rankings[] = {
    {"mixed-4", STRINGS(ON_TINY_GPU, TUNE("keys_per_thread=9")), STRINGS(SUBGROUPS_OF_4), 40000,
     NULL},
    {"mixed-8", STRINGS(ON_GPU, TUNE("trace=1")), STRINGS(SUBGROUPS_OF_8), 100000, NULL},
    {"mixed-16", STRINGS(ON_TINY_GPU, TUNE("keys_per_thread=9"), TUNE("polls=0")),
     STRINGS(SUBGROUPS_OF_16), 40000, NULL},
};

/* Lavapipe silently ends a shader's loops after 65,535 iterations in all. These come closest. */
static const struct {
    const char *const *arguments;
    struct trial trial;
} long_loops[] = {
    {STRINGS(ON_TINY_GPU, TUNE("polls=4096"), TUNE("digit_bits=9")),
     {.order.type = SORTD_U64, .count = 30000, .algorithm = SORTD_ALGORITHM_ONESWEEP}},
    {STRINGS(ON_TINY_GPU, TUNE("max_groups=1"), TUNE("hybrid_passes=2")),
     {.order.type = SORTD_U32,
      .count = 1000000,
      .distribution = KEYS_STAMPS,
      .algorithm = SORTD_ALGORITHM_HYBRID}},
};

/* Some paths need particular keys, so hybrid sorts every distribution here, unsampled. */
static void reach_paths(struct rig *rig, sortd_key_type type, enum payload payload, uint64_t count)
{
    struct trial trial = {
        {.type = type}, count, .payload = payload, .algorithm = SORTD_ALGORITHM_HYBRID};

    for (; trial.distribution < KEYS_DISTRIBUTION_COUNT; trial.distribution++)
        trial_run(rig, &trial);
    trial.distribution = KEYS_SPARSE_BITS;
    trial_run_each(rig, trial);
}

START_TEST(with_a_switch)
{
    const struct path *path = &switches[_i];
    struct rig rig = rig_start(path->arguments, path->environment);

    rig.algorithms = chained;
    reach_paths(&rig, SORTD_I64, PAYLOAD_VALUES_8, path->count);
    trial_run_each(&rig, (struct trial){{.type = SORTD_U32}, .count = path->count});
    rig_assert_took(&rig, path->taken);
    trial_sample(&rig, SORTD_U32, PAYLOAD_NONE, path->count);
    trial_sample(&rig, SORTD_F32, PAYLOAD_INDICES_4, path->count);
    trial_sample(&rig, SORTD_I64, PAYLOAD_VALUES_8, path->count);
    rig_stop(&rig);
}
END_TEST

static void sort_in_shape(const struct shape *shape)
{
    struct rig rig = rig_start(shape->path.arguments, shape->path.environment);

    rig.algorithms = chained;
    reach_paths(&rig, shape->type, shape->payload, shape->path.count);
    trial_run_each(
        &rig, (struct trial){{.type = shape->type}, shape->path.count, .payload = shape->payload});
    rig_assert_subgroups(&rig, shape->path.environment);
    rig_assert_took(&rig, shape->path.taken);
    trial_sample(&rig, shape->type, shape->payload, 100);
    trial_sample(&rig, shape->type, shape->payload, shape->path.count);
    rig_stop(&rig);
}

START_TEST(with_mixed_rankings)
{
    const struct path *path = &mixed_rankings[_i];
    struct rig rig = rig_start(path->arguments, path->environment);

    trial_run(&rig, &(struct trial){
                        {.type = SORTD_U32}, path->count, .algorithm = SORTD_ALGORITHM_ONESWEEP});
    rig_assert_subgroups(&rig, path->environment);
    rig_assert_took(&rig, STRINGS("atomic ranking", "ballot ranking"));
    rig_stop(&rig);
}
END_TEST

/* Each seed puts the bits in other places. A range of bits leaves some of them out. */
START_TEST(with_bits_that_never_vary)
{
    static const struct trial kinds[] = {
        {{.type = SORTD_U32}, .payload = PAYLOAD_NONE},
        {{SORTD_U32, .bit_low = 3, .bit_high = 29}, .payload = PAYLOAD_NONE},
        {{.type = SORTD_F32}, .payload = PAYLOAD_INDICES_4},
        {{.type = SORTD_I64}, .payload = PAYLOAD_VALUES_8},
        {{SORTD_U64, .bit_low = 11, .bit_high = 64}, .payload = PAYLOAD_VALUES_8},
    };
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU, PACKING), NULL);

    for (uint64_t seed = 0; seed < 16 * ARRAY_LENGTH(kinds); seed++) {
        struct trial trial = kinds[seed % ARRAY_LENGTH(kinds)];

        trial.seed = seed;
        trial_vary(&trial);
        trial.count = 300 + random_word(seed, 0) % 6000;
        trial.distribution = seed % 4 ? KEYS_SPARSE_BITS : KEYS_STRAY_BIT;
        trial.order.descending = random_word(seed, 1) & 1;
        trial.algorithm = chained[_i];
        trial_run(&rig, &trial);
    }
    rig_assert_took(&rig, STRINGS("packed bits", "refuted packing"));
    rig_stop(&rig);
}
END_TEST

START_TEST(in_another_shape)
{
    sort_in_shape(&shapes[_i]);
}
END_TEST

START_TEST(in_a_deep_shape)
{
    sort_in_shape(&deep_shapes[_i]);
}
END_TEST

START_TEST(loops_stay_short)
{
    struct rig rig = rig_start(long_loops[_i].arguments, STRINGS(EIGHT_THREADS));

    trial_run(&rig, &long_loops[_i].trial);
    rig_stop(&rig);
}
END_TEST

static TCase *path_case(Suite *suite, const struct path *path)
{
    return rig_case_for(suite, path->name, path->environment);
}

int main(void)
{
    Suite *suite = suite_create("paths");

    for (int i = 0; i < (int)ARRAY_LENGTH(switches); i++)
        tcase_add_loop_test(path_case(suite, &switches[i]), with_a_switch, i, i + 1);
    for (int i = 0; i < (int)ARRAY_LENGTH(shapes); i++)
        tcase_add_loop_test(path_case(suite, &shapes[i].path), in_another_shape, i, i + 1);
    for (int i = 0; i < (int)ARRAY_LENGTH(mixed_rankings); i++)
        tcase_add_loop_test(path_case(suite, &mixed_rankings[i]), with_mixed_rankings, i, i + 1);
    for (int i = 0; i < (int)ARRAY_LENGTH(deep_shapes); i++) {
        TCase *tcase = rig_case(suite, deep_shapes[i].path.name);

        tcase_set_tags(tcase, i == 0 ? "deep" : "deep subgroups-16");
        tcase_add_loop_test(tcase, in_a_deep_shape, i, i + 1);
    }
    tcase_add_loop_test(rig_shader_case(suite, "packing"), with_bits_that_never_vary, 0, 2);
    tcase_add_loop_test(rig_shader_case(suite, "loops"), loops_stay_short, 0,
                        ARRAY_LENGTH(long_loops));
    return harness_run(suite);
}
