/* Counts around every boundary: of subgroups, tiles, windows and the CPU's threads. */
#include "daemon/util.h"
#include "shaders/abi.h"
#include "tests/sort/trial.h"

/* One for each tuning that the daemon logs. */
static const struct {
    sortd_key_type type;
    enum payload payload;
} kinds[] = {
    {SORTD_U32, PAYLOAD_NONE},
    {SORTD_F32, PAYLOAD_VALUES_4},
    {SORTD_I64, PAYLOAD_NONE},
    {SORTD_U64, PAYLOAD_INDICES_4},
};

/* Padding that is mistaken for a key shows best among keys that equal it. */
static void try_count(struct rig *rig, struct trial *trial, uint64_t count)
{
    static const enum distribution distributions[] = {KEYS_UNIFORM, KEYS_PADDING};

    trial->count = count;
    for (size_t i = 0; i < ARRAY_LENGTH(distributions); i++) {
        trial_vary(trial);
        trial->distribution = distributions[i];
        trial->order.descending = random_word(trial->seed, 0) & 1;
        trial_sweep(rig, *trial);
    }
}

static void try_around(struct rig *rig, struct trial *trial, uint64_t boundary)
{
    for (uint64_t count = boundary - 1; count <= boundary + 1; count++)
        try_count(rig, trial, count);
}

static void try_multiples(struct rig *rig, struct trial *trial, uint64_t most)
{
    struct tuning tuning = rig_tuning(rig, trial->order.type, trial->payload);

    for (uint64_t multiple = 1; multiple <= most; multiple++) {
        try_around(rig, trial, multiple * tuning.tile);
        try_around(rig, trial, multiple * tuning.finish);
        try_around(rig, trial, multiple * tuning.scan);
        try_around(rig, trial, multiple * (tuning.finish * 8 / 9)); /* hybrid's window */
    }
}

START_TEST(tiny_tiles)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        struct trial trial = {.order.type = kinds[i].type, .payload = kinds[i].payload};

        /* Every length of a partial tile is tried with one kind or another. */
        for (uint64_t count = 0; count <= 260; count += count < 9 ? 1 : ARRAY_LENGTH(kinds))
            try_count(&rig, &trial, count < 9 ? count : count + i);
        try_multiples(&rig, &trial, 5);
        try_around(&rig, &trial, (i + 1) * BITONIC_BLOCK);
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(default_tiles)
{
    struct rig rig = rig_start(STRINGS(ON_GPU), NULL);
    struct trial trial = {.order.type = kinds[_i].type, .payload = kinds[_i].payload};

    try_around(&rig, &trial, 1);
    try_around(&rig, &trial, 32);
    try_multiples(&rig, &trial, 3);
    trial_sample(&rig, kinds[_i].type, kinds[_i].payload,
                 6 * rig_tuning(&rig, kinds[_i].type, kinds[_i].payload).finish);
    rig_stop(&rig);
}
END_TEST

/* Enough keys for hybrid to choose a second global pass by itself. */
START_TEST(many_tiny_tiles)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);

    rig.algorithms = ALGORITHMS(SORTD_ALGORITHM_ONESWEEP, SORTD_ALGORITHM_HYBRID);
    trial_sample(&rig, SORTD_U64, PAYLOAD_VALUES_4, 60000);
    rig_stop(&rig);
}
END_TEST

/* A sorter that skips sorted input must see one step down, on whichever seam of its work. */
START_TEST(one_step_down)
{
    struct rig rig =
        rig_start(_i ? STRINGS(ON_TINY_GPU, TUNE("slice_bytes=4096")) : STRINGS(ON_CPU), NULL);
    struct trial trial = {.order.type = SORTD_U32, .count = 4100, .distribution = KEYS_ROTATED};

    for (uint64_t seam = 1; seam < trial.count; seam += seam < 128 ? seam : 128) {
        trial.seed = seam;
        trial_run_each(&rig, trial);
    }
    trial.seed = trial.count - 1;
    trial_run_each(&rig, trial);
    rig_stop(&rig);
}
END_TEST

START_TEST(cpu_thresholds)
{
    struct rig rig = rig_start(STRINGS(ON_CPU), NULL);
    struct trial trial = {.order.type = kinds[_i].type, .payload = kinds[_i].payload};

    for (uint64_t count = 0; count < 128; count++)
        try_count(&rig, &trial, count);
    for (unsigned bits = 7; bits <= 17; bits++)
        try_around(&rig, &trial, UINT64_C(1) << bits);
    trial_sample(&rig, kinds[_i].type, kinds[_i].payload, 200000);
    rig_stop(&rig);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("sizes");

    tcase_add_test(rig_shader_case(suite, "tiny"), tiny_tiles);
    tcase_add_test(rig_shader_case(suite, "many"), many_tiny_tiles);
    tcase_add_loop_test(rig_case(suite, "step"), one_step_down, 0, 2);
    tcase_add_loop_test(rig_shader_case(suite, "default"), default_tiles, 0, ARRAY_LENGTH(kinds));
    tcase_add_loop_test(rig_case(suite, "cpu"), cpu_thresholds, 0, ARRAY_LENGTH(kinds));
    return harness_run(suite);
}
