/* --verify and the self-test, against results that --tune corrupt spoils. */
#include <signal.h>

#include "daemon/util.h"
#include "tests/sort/trial.h"

#define VERIFYING ON_TINY_GPU, "--verify"
#define SWAPPING TUNE("corrupt=1")

/* Hybrid comes before onesweep, whose failure disables it too. */
static const sortd_algorithm algorithms[] = {SORTD_ALGORITHM_HYBRID, SORTD_ALGORITHM_ONESWEEP,
                                             SORTD_ALGORITHM_REDUCE_SCAN, SORTD_ALGORITHM_BITONIC};

static const struct trial pairs = {{.type = SORTD_U32}, .count = 5000, .payload = PAYLOAD_VALUES_4};

static void assert_fails(struct rig *rig, struct trial trial, sortd_algorithm algorithm,
                         sortd_error failure)
{
    trial.algorithm = algorithm;
    trial.failure = failure;
    trial_run(rig, &trial);
}

START_TEST(it_is_on_unless_the_device_was_measured)
{
    struct rig rig = rig_start(STRINGS("--backend", "gpu", TUNE("self_test=0")), NULL);
    bool is_measured = strstr(process_log(rig.daemon), "H100 and H200");

    ck_assert_uint_eq(client_metric(rig.client, "verify"), !is_measured);
    rig_stop(&rig);

    rig = rig_start(STRINGS(VERIFYING, "--no-verify"), NULL);
    ck_assert_uint_eq(client_metric(rig.client, "verify"), 0);
    trial_run(&rig, &pairs);
    ck_assert(!rig_took(&rig, "verify"));
    rig_stop(&rig);
}
END_TEST

/* test-operations and test-clients have the other operations, batches and a meddling client. */
START_TEST(right_results_pass)
{
    struct rig rig = rig_start(STRINGS(VERIFYING, TUNE("slice_bytes=4096")), NULL);

    trial_run_each(&rig, pairs);
    rig_assert_took(&rig, STRINGS("verify", "imported slices"));
    trial_sample(&rig, SORTD_U32, PAYLOAD_NONE, 100);
    trial_sample(&rig, SORTD_F32, PAYLOAD_INDICES_4, 2000);
    trial_sample(&rig, SORTD_I64, PAYLOAD_VALUES_8, 1000);
    ck_assert_uint_eq(client_metric(rig.client, "verify"), 1);
    ck_assert_uint_eq(client_metric(rig.client, "verify_failures"), 0);
    rig_stop(&rig);
}
END_TEST

static uint64_t two_segments[] = {0, 2501, 5000};
static uint64_t late_segment[] = {4000, 5000};

#define ON_DEVICE .keys.from = PLACE_DEVICE, .values.from = PLACE_DEVICE, .control = PLACE_DEVICE
#define TOP(count) .is_top = true, .top_count = (count)

static const struct {
    const char *const *arguments;
    struct trial trial; /* of 5,000 u32 keys */
} faults[] = {
    {STRINGS(VERIFYING, SWAPPING), {.payload = PAYLOAD_NONE}},
    {STRINGS(VERIFYING, SWAPPING), {.payload = PAYLOAD_INDICES_4, .distribution = KEYS_EQUAL}},
    {STRINGS(VERIFYING, TUNE("corrupt=2")), {.payload = PAYLOAD_NONE, ON_DEVICE}},
    {STRINGS(VERIFYING, TUNE("corrupt=3")), {.payload = PAYLOAD_VALUES_4}},
    {STRINGS(VERIFYING, TUNE("corrupt=2"), TUNE("slice_bytes=4096")), {.payload = PAYLOAD_NONE}},
    {STRINGS(VERIFYING, SWAPPING), {.is_indirect = true, .indirect_count = 4000, ON_DEVICE}},

    /* The keys change segments, or move outside all of them. */
    {STRINGS(VERIFYING, SWAPPING), {.segments = {two_segments, 2}}},
    {STRINGS(VERIFYING, SWAPPING), {.segments = {late_segment, 1}}},

    /* A key that was left out beats the last; a later tie is taken; the last has a wrong payload.
     */
    {STRINGS(VERIFYING, SWAPPING), {TOP(10)}},
    {STRINGS(VERIFYING, SWAPPING), {TOP(10), .payload = PAYLOAD_INDICES_4, .order.bit_high = 8}},
    {STRINGS(VERIFYING, TUNE("corrupt=3")), {TOP(10), .payload = PAYLOAD_VALUES_4}},

    /* The top ends among equal keys, and holds a payload of a later one. */
    {STRINGS(VERIFYING, SWAPPING), {TOP(10), .payload = PAYLOAD_VALUES_4, .order.bit_high = 8}},
    {STRINGS(VERIFYING, TUNE("corrupt=3")),
     {TOP(1000), .payload = PAYLOAD_VALUES_4, .order.bit_high = 6}},
};

START_TEST(a_wrong_result_fails_and_disables_its_path)
{
    struct rig rig = rig_start(faults[_i].arguments, NULL);
    struct trial trial = faults[_i].trial;

    trial.order.type = SORTD_U32;
    trial.count = 5000;
    for (size_t i = 0; i < ARRAY_LENGTH(algorithms); i++) {
        assert_fails(&rig, trial, algorithms[i], SORTD_E_VERIFY_FAILED);
        assert_fails(&rig, trial, algorithms[i], SORTD_E_UNSUPPORTED);
        ck_assert_uint_eq(client_metric(rig.client, "verify_failures"), i + 1);
    }
    assert_fails(&rig, trial, SORTD_ALGORITHM_AUTO, SORTD_E_UNSUPPORTED);
    ck_assert_uint_eq(client_metric(rig.client, "jobs_completed"), 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(auto_goes_on_with_the_next_algorithm)
{
    struct rig rig = rig_start(STRINGS(VERIFYING, SWAPPING, TUNE("corrupt_algorithms=1")), NULL);

    assert_fails(&rig, pairs, SORTD_ALGORITHM_ONESWEEP, SORTD_E_VERIFY_FAILED);
    assert_fails(&rig, pairs, SORTD_ALGORITHM_HYBRID, SORTD_E_UNSUPPORTED);
    ck_assert_int_eq(trial_run(&rig, &pairs).algorithm, SORTD_ALGORITHM_REDUCE_SCAN);
    ck_assert_ptr_nonnull(strstr(process_log(rig.daemon), "no longer using onesweep for sorts"));
    rig_stop(&rig);
}
END_TEST

START_TEST(long_segments_do_without_a_disabled_reduce_scan)
{
    struct rig rig = rig_start(STRINGS(VERIFYING, SWAPPING, TUNE("corrupt_algorithms=4"),
                                       TUNE("chained=0"), TUNE("profile=1")),
                               NULL);
    struct trial trial = {{.type = SORTD_U32}, .count = 5000, .segments = {two_segments, 2}};

    assert_fails(&rig, pairs, SORTD_ALGORITHM_AUTO, SORTD_E_VERIFY_FAILED);

    size_t logged = strlen(process_log(rig.daemon));

    ck_assert_int_eq(trial_run(&rig, &trial).algorithm, SORTD_ALGORITHM_BITONIC);
    ck_assert_ptr_nonnull(strstr(process_log(rig.daemon) + logged, "kernel global-stage"));
    ck_assert_ptr_null(strstr(process_log(rig.daemon) + logged, " us\nsortd: kernel downsweep"));
    rig_stop(&rig);
}
END_TEST

/* A wrong result may hold anything that was in the scratch. */
START_TEST(a_wrong_result_in_a_device_buffer_is_zeroed)
{
    struct rig rig = rig_start(STRINGS(VERIFYING, SWAPPING), NULL);
    uint32_t keys[] = {4, 3, 2, 1};
    sortd_job job = {sizeof job, SORTD_U32, ARRAY_LENGTH(keys),
                     .keys.buffer = rig_buffer(&rig, SORTD_BUFFER_DEVICE, sizeof keys)};

    assert_ok(rig.client, sortd_buffer_write(job.keys.buffer, 0, keys, sizeof keys));
    assert_result(rig.client, sortd_run(rig.client, &job, NULL), SORTD_E_VERIFY_FAILED);
    assert_ok(rig.client, sortd_buffer_read(job.keys.buffer, 0, keys, sizeof keys));
    ck_assert_uint_eq(keys[0] | keys[1] | keys[2] | keys[3], 0);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_wrong_top_leaves_sorts_alone)
{
    struct rig rig = rig_start(STRINGS(VERIFYING, SWAPPING, TUNE("corrupt_operations=4")), NULL);
    struct trial top = {{.type = SORTD_U32}, .count = 5000, TOP(10)};

    for (size_t i = 0; i < ARRAY_LENGTH(algorithms); i++)
        assert_fails(&rig, top, algorithms[i], SORTD_E_VERIFY_FAILED);
    trial_run_each(&rig, pairs);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_job_in_pieces_keeps_the_error)
{
    struct rig rig = rig_start(STRINGS(VERIFYING, SWAPPING, "--device-memory", "512K"), NULL);
    struct trial trial = {{.type = SORTD_U32}, .count = 200000};

    assert_fails(&rig, trial, SORTD_ALGORITHM_REDUCE_SCAN, SORTD_E_VERIFY_FAILED);
    rig_stop(&rig);
}
END_TEST

#define BATCH_JOBS 48
#define BATCH_KEYS 100

/* The first jobs fill the lanes, so the one that goes wrong comes later, in a batch. */
START_TEST(only_the_wrong_job_of_a_batch_fails)
{
    struct rig rig = rig_start(
        STRINGS(VERIFYING, SWAPPING, TUNE("corrupt_algorithms=8"), TUNE("import=0")), NULL);
    sortd_buffer *buffer = rig_buffer(&rig, SORTD_BUFFER_SHARED, MIB);
    uint32_t(*keys)[BATCH_KEYS] = sortd_buffer_data(buffer);
    sortd_request *requests[BATCH_JOBS];

    ck_assert_int_eq(kill(rig.daemon->pid, SIGSTOP), 0);
    for (unsigned i = 0; i < BATCH_JOBS; i++) {
        sortd_job job = {
            sizeof job, SORTD_U32, BATCH_KEYS, .keys = {buffer, i * sizeof *keys, NULL},
            .algorithm = i == BATCH_JOBS / 2 ? SORTD_ALGORITHM_BITONIC : SORTD_ALGORITHM_HYBRID};

        for (unsigned j = 0; j < BATCH_KEYS; j++)
            keys[i][j] = BATCH_KEYS - 1 - j;
        assert_ok(rig.client, sortd_submit(rig.client, &job, &requests[i]));
    }
    ck_assert_int_eq(kill(rig.daemon->pid, SIGCONT), 0);

    for (unsigned i = 0; i < BATCH_JOBS; i++) {
        bool is_wrong = i == BATCH_JOBS / 2;

        assert_result(rig.client, sortd_request_wait(requests[i], SORTD_FOREVER, NULL),
                      is_wrong ? SORTD_E_VERIFY_FAILED : SORTD_OK);
        for (unsigned j = 0; j < BATCH_KEYS && !is_wrong; j++)
            ck_assert_uint_eq(keys[i][j], j);
    }
    rig_assert_took(&rig, STRINGS("staged batch"));
    ck_assert_uint_eq(client_metric(rig.client, "verify_failures"), 1);
    rig_stop(&rig);
}
END_TEST

/* Segments are not tested at start. With --no-verify, only the self-test stands in the way. */
START_TEST(the_self_test_stops_a_wrong_path_before_its_first_job)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU, TUNE("self_test=1"), TUNE("corrupt=2"),
                                       TUNE("corrupt_operations=2"), TUNE("corrupt_algorithms=3")),
                               NULL);
    struct trial trial = {{.type = SORTD_U32}, .count = 5000, .cut = CUT_ANY_SIZE};

    ck_assert_int_eq(trial_run(&rig, &trial).algorithm, SORTD_ALGORITHM_REDUCE_SCAN);
    ck_assert_ptr_nonnull(strstr(process_log(rig.daemon), "the self-test failed"));
    assert_fails(&rig, trial, SORTD_ALGORITHM_ONESWEEP, SORTD_E_UNSUPPORTED);
    rig_stop(&rig);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("verify");
    TCase *right = rig_case(suite, "right");
    TCase *wrong = rig_case(suite, "wrong");

    tcase_add_test(right, it_is_on_unless_the_device_was_measured);
    tcase_add_test(right, right_results_pass);
    tcase_add_loop_test(wrong, a_wrong_result_fails_and_disables_its_path, 0, ARRAY_LENGTH(faults));
    tcase_add_test(wrong, auto_goes_on_with_the_next_algorithm);
    tcase_add_test(wrong, long_segments_do_without_a_disabled_reduce_scan);
    tcase_add_test(wrong, a_wrong_result_in_a_device_buffer_is_zeroed);
    tcase_add_test(wrong, a_wrong_top_leaves_sorts_alone);
    tcase_add_test(wrong, a_job_in_pieces_keeps_the_error);
    tcase_add_test(wrong, only_the_wrong_job_of_a_batch_fails);
    tcase_add_test(wrong, the_self_test_stops_a_wrong_path_before_its_first_job);
    return harness_run(suite);
}
