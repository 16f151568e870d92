/* The order itself: every key type, direction, payload and distribution, on both back ends. */
#include "daemon/util.h"
#include "tests/sort/trial.h"

#define TYPE_COUNT 6

/* Several tiles and several windows of the tiny tuning, with a partial last one. */
#define SMALL_COUNT 1100

/* Few enough for one workgroup to sort them all. */
#define ONE_GROUP_COUNT 100

static const char *const *const backends[] = {STRINGS(ON_CPU), STRINGS(ON_TINY_GPU)};

START_TEST(every_kind_of_job)
{
    struct rig rig = rig_start(backends[_i / TYPE_COUNT], NULL);
    struct trial trial = {.order.type = SORTD_U32 + _i % TYPE_COUNT, .seed = 1000 * (uint64_t)_i};

    for (trial.payload = 0; trial.payload < PAYLOAD_COUNT; trial.payload++) {
        for (unsigned i = 0; i < 2 * KEYS_DISTRIBUTION_COUNT; i++) {
            trial_vary(&trial);
            trial.distribution = i / 2;
            trial.order.descending = i % 2;
            trial.count = SMALL_COUNT + trial.seed % 131;
            trial_sweep(&rig, trial);
        }
        trial_sample(&rig, trial.order.type, trial.payload, ONE_GROUP_COUNT);
    }
    rig_stop(&rig);
}
END_TEST

/* The bits outside the range tell equal keys apart, so stability shows even with no payload. */
START_TEST(bit_ranges)
{
    static const struct order orders[] = {
        {SORTD_U32, .bit_low = 0, .bit_high = 1},   {SORTD_U32, .bit_low = 31, .bit_high = 32},
        {SORTD_U32, .bit_low = 0, .bit_high = 8},   {SORTD_U32, .bit_low = 0, .bit_high = 9},
        {SORTD_U32, .bit_low = 5, .bit_high = 22},  {SORTD_U32, .bit_low = 8, .bit_high = 32},
        {SORTD_U32, .bit_low = 0, .bit_high = 31},  {SORTD_U32, .bit_low = 0, .bit_high = 32},
        {SORTD_U64, .bit_low = 0, .bit_high = 1},   {SORTD_U64, .bit_low = 63, .bit_high = 64},
        {SORTD_U64, .bit_low = 0, .bit_high = 32},  {SORTD_U64, .bit_low = 32, .bit_high = 64},
        {SORTD_U64, .bit_low = 31, .bit_high = 33}, {SORTD_U64, .bit_low = 27, .bit_high = 38},
        {SORTD_U64, .bit_low = 3, .bit_high = 50},  {SORTD_U64, .bit_low = 1, .bit_high = 64},
        {SORTD_U64, .bit_low = 0, .bit_high = 63},  {SORTD_U64, .bit_low = 0, .bit_high = 64},
    };
    static const enum distribution distributions[] = {KEYS_UNIFORM, KEYS_PADDING, KEYS_BURSTS};
    struct rig rig = rig_start(backends[_i], NULL);
    struct trial trial = {.count = SMALL_COUNT};

    for (size_t i = 0; i < ARRAY_LENGTH(orders); i++) {
        for (size_t j = 0; j < 2 * ARRAY_LENGTH(distributions); j++) {
            trial_vary(&trial);
            trial.order = orders[i];
            trial.order.descending = j % 2;
            trial.distribution = distributions[j / 2];
            trial.payload = trial.seed % PAYLOAD_COUNT;
            trial_sweep(&rig, trial);
        }
    }
    rig_stop(&rig);
}
END_TEST

/* In place from each place, then apart between each pair of places. */
#define ROUTE_COUNT (PLACE_COUNT + PLACE_COUNT * PLACE_COUNT)

static struct route nth_route(unsigned n)
{
    if (n < PLACE_COUNT)
        return (struct route){n, n, false};
    return (struct route){n % PLACE_COUNT, n / PLACE_COUNT - 1, true};
}

/* An even and an odd number of passes leave the result in different scratch arrays. */
START_TEST(every_route)
{
    static const enum payload payloads[] = {PAYLOAD_NONE, PAYLOAD_VALUES_4, PAYLOAD_INDICES_8};
    struct rig rig = rig_start(backends[_i], NULL);
    struct trial trial = {.order.type = SORTD_U32, .count = 600, .distribution = KEYS_DUPLICATES};

    for (size_t p = 0; p < ARRAY_LENGTH(payloads); p++) {
        trial.payload = payloads[p];
        for (unsigned i = 0; i < ROUTE_COUNT * (trial.payload ? ROUTE_COUNT : 4); i++) {
            trial.keys = nth_route(i % ROUTE_COUNT);
            trial.values = nth_route(i / ROUTE_COUNT);
            trial.order.bit_high = 8 + 8 * (random_word(++trial.seed, 0) % 4);
            trial_sweep(&rig, trial);
        }
    }
    rig_stop(&rig);
}
END_TEST

/* Small and large jobs take different paths, which must agree on -0, on NaNs and on padding. */
START_TEST(left_to_the_daemon)
{
    static const uint64_t counts[] = {0, 1, 2, 17, 100, 255, 257, 3000, 20000};
    struct rig rig = rig_start(backends[_i], NULL);
    struct trial trial = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(counts) * TYPE_COUNT * 2; i++) {
        trial_vary(&trial);
        trial.order = (struct order){SORTD_U32 + i / 2 % TYPE_COUNT, .descending = i % 2};
        trial.count = counts[i / 2 / TYPE_COUNT];
        trial.distribution = key_is_float(trial.order.type) ? KEYS_SPECIALS : KEYS_PADDING;
        trial.payload = trial.seed % PAYLOAD_COUNT;
        ck_assert_int_eq(trial_run(&rig, &trial).backend, sortd_client_backend(rig.client));
    }
    rig_stop(&rig);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("order");
    int backend_count = ARRAY_LENGTH(backends);

    tcase_add_loop_test(rig_case(suite, "cpu-kinds"), every_kind_of_job, 0, TYPE_COUNT);
    tcase_add_loop_test(rig_shader_case(suite, "gpu-kinds"), every_kind_of_job, TYPE_COUNT,
                        2 * TYPE_COUNT);
    tcase_add_loop_test(rig_case(suite, "bits"), bit_ranges, 0, backend_count);
    tcase_add_loop_test(rig_case(suite, "routes"), every_route, 0, backend_count);
    tcase_add_loop_test(rig_case(suite, "auto"), left_to_the_daemon, 0, backend_count);
    return harness_run(suite);
}
