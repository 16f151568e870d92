/* The GPU as a resource: finding it, tuning it, its plans and its memory. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/util.h"
#include "tests/sort/trial.h"

static const struct trial small_job = {{.type = SORTD_U32}, .count = 1000};

static const char *const *const no_driver =
    STRINGS("VK_DRIVER_FILES=/dev/null", "VK_ICD_FILENAMES=/dev/null");

static void assert_mentions(const char *text, const char *word)
{
    ck_assert_msg(strcasestr(text, word), "no \"%s\" in \"%.2000s\"", word, text);
}

static void assert_start_refused(const char *const *arguments, const char *const *environment,
                                 const char *word)
{
    struct process *daemon = process_new(arguments, environment);
    int status = process_wait(daemon);

    ck_assert_msg(status == 1 || status == 2, "status %d: %.2000s", status, process_log(daemon));
    ck_assert_msg(process_log_is_clean(daemon), "%.2000s", process_log(daemon));
    assert_mentions(process_log(daemon), word);
    process_free(daemon);
}

static const struct {
    const char *const *arguments;
    const char *word;
} refusals[] = {
    {STRINGS(ON_GPU, TUNE("workgroup=4096")), "threads to a workgroup"},
    {STRINGS(ON_GPU, TUNE("finish_workgroup=4096")), "threads to a workgroup"},
    {STRINGS(ON_GPU, TUNE("workgroup=33")), "subgroup size"},
    {STRINGS(ON_GPU, TUNE("workgroup=128"), TUNE("keys_per_thread=250")), "shared memory"},
    {STRINGS(ON_GPU, TUNE("finish_workgroup=128"), TUNE("finish_keys_per_thread=250")),
     "shared memory"},
    {STRINGS(ON_GPU, TUNE("workgroup=0")), "workgroup"},
    {STRINGS(ON_GPU, TUNE("workgroup=many")), "workgroup"},
    {STRINGS(ON_GPU, TUNE("digit_bits=3")), "from 4 to 9"},
    {STRINGS(ON_GPU, TUNE("digit_bits=10")), "from 4 to 9"},
    {STRINGS(ON_GPU, TUNE("scan_bits=9")), "from 1 to 8"},
    {STRINGS(ON_GPU, TUNE("scan_keys_per_thread=250")), "shared memory"},
    {STRINGS(ON_GPU, TUNE("portable_workgroup=100")), "subgroup size"},
    {STRINGS(ON_GPU, TUNE("slice_bytes=4095")), "4096"},
    {STRINGS(ON_GPU, TUNE("flavour=1")), "flavour"},
    {STRINGS(ON_GPU, "--device", "99"), "99"},
    {STRINGS(ON_GPU, "--device", "abacus"), "abacus"},
};

START_TEST(a_refusal_at_start_names_the_cause)
{
    assert_start_refused(refusals[_i].arguments, NULL, refusals[_i].word);
}
END_TEST

START_TEST(a_tuning_takes_effect)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);

    for (unsigned i = 0; i < 4; i++) {
        struct tuning tuning = rig_tuning(&rig, i / 2 ? SORTD_U64 : SORTD_U32, i % 2);

        ck_assert_uint_eq(tuning.tile, 128);
        ck_assert_uint_eq(tuning.finish, 256);
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(the_device_is_listed_and_found_by_name)
{
    struct rig rig = rig_start(STRINGS(ON_GPU), NULL);
    struct process *lister = process_new(STRINGS("--list-devices"), NULL);
    sortd_status *status;

    assert_ok(rig.client, sortd_status_new(rig.client, &status));

    const char *name = client_find_metric(status, "device")->text;

    ck_assert_str_ne(name, "");
    ck_assert_int_eq(process_wait(lister), 0);
    assert_mentions(process_log(lister), name);
    process_free(lister);
    rig_stop(&rig);

    rig = rig_start(STRINGS("--backend=gpu", "--device", name), NULL);
    ck_assert_int_eq(sortd_client_backend(rig.client), SORTD_BACKEND_GPU);
    rig_stop(&rig);
    sortd_status_free(status);
}
END_TEST

START_TEST(a_software_device_is_not_picked_unasked)
{
    struct rig rig = rig_start(NULL, NULL);
    sortd_status *status;

    assert_ok(rig.client, sortd_status_new(rig.client, &status));
    ck_assert_ptr_null(strstr(client_find_metric(status, "device")->text, "llvmpipe"));
    sortd_status_free(status);
    trial_run(&rig, &small_job);
    rig_stop(&rig);
}
END_TEST

static void assert_only_the_cpu_sorts(const char *const *environment)
{
    struct rig rig = rig_start(NULL, environment);
    sortd_job job = {sizeof job, SORTD_U32, .count = 10, .algorithm = SORTD_ALGORITHM_HYBRID,
                     .keys.buffer = rig_buffer(&rig, SORTD_BUFFER_SHARED, MIB)};

    assert_result(rig.client, sortd_run(rig.client, &job, NULL), SORTD_E_UNSUPPORTED);
    ck_assert_int_eq(trial_run(&rig, &small_job).backend, SORTD_BACKEND_CPU);
    rig_stop(&rig);
    assert_start_refused(STRINGS(ON_GPU), environment, "Vulkan");
}

START_TEST(without_a_driver)
{
    assert_only_the_cpu_sorts(no_driver);
}
END_TEST

/* A file that is no library, and is found first, makes dlopen() fail as a missing one does. */
START_TEST(without_a_loader)
{
    static const char *const names[] = {"libvulkan.so.1", "libvulkan.so"};
    const char *inherited = getenv("LD_LIBRARY_PATH");
    char folder[] = "/tmp/sortd-test-XXXXXX";
    char paths[ARRAY_LENGTH(names)][64];
    char *setting;

    ck_assert_ptr_nonnull(mkdtemp(folder));
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
        ck_assert_int_eq(symlink("/dev/null", paths[i]), 0);
    }
    ck_assert_int_gt(
        asprintf(&setting, "LD_LIBRARY_PATH=%s:%s", folder, inherited ? inherited : folder), 0);
    assert_only_the_cpu_sorts(STRINGS(setting));

    free(setting);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        unlink(paths[i]);
    rmdir(folder);
}
END_TEST

START_TEST(a_repeated_job_finds_its_plan)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);
    struct trial trial = small_job;
    uint64_t hits = 0;
    uint64_t misses = 0;

    FOR_EACH_ALGORITHM (trial.algorithm, &rig) {
        ck_assert(!trial_run(&rig, &trial).plan_cached);
        misses++;

        uint64_t memory_bytes = client_metric(rig.client, "memory_bytes");

        for (unsigned i = 0; i < 3; i++, hits++) {
            trial.distribution++;
            ck_assert(trial_run(&rig, &trial).plan_cached);
        }
        ck_assert_uint_eq(client_metric(rig.client, "memory_bytes"), memory_bytes);
    }
    ck_assert_uint_eq(client_metric(rig.client, "plan_hits"), hits);
    ck_assert_uint_eq(client_metric(rig.client, "plan_misses"), misses);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_plan_cache_is_bounded)
{
    static const enum payload payloads[] = {PAYLOAD_NONE, PAYLOAD_VALUES_4, PAYLOAD_VALUES_8};
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU, TUNE("plans=2")), NULL);
    struct trial trial = small_job;

    for (size_t i = 0; i < 2 * ARRAY_LENGTH(payloads); i++) {
        trial.payload = payloads[i % ARRAY_LENGTH(payloads)];
        ck_assert(!trial_run(&rig, &trial).plan_cached);
        ck_assert(trial_run(&rig, &trial).plan_cached);
        ck_assert_uint_eq(client_metric(rig.client, "plans"), min_u64(i + 1, 2));
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(a_buffer_is_charged_for_its_whole_block)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);
    sortd_status *status;

    client_buffer(rig.client, SORTD_BUFFER_DEVICE, 1);
    client_buffer(rig.client, SORTD_BUFFER_DEVICE, MIB + 1);
    assert_ok(rig.client, sortd_status_new(rig.client, &status));
    ck_assert_uint_eq(client_find_metric(status, "user_device_bytes")->number, 64 * KIB + 2 * MIB);
    ck_assert_uint_eq(client_find_metric(status, "memory_bytes")->number, 64 * KIB + 2 * MIB);
    sortd_status_free(status);
    rig_stop(&rig);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("device");
    TCase *start = harness_case(suite, "start");
    TCase *plans = rig_case(suite, "plans");
    TCase *memory = rig_case(suite, "memory");

    tcase_add_loop_test(start, a_refusal_at_start_names_the_cause, 0, ARRAY_LENGTH(refusals));
    tcase_add_test(start, a_tuning_takes_effect);
    tcase_add_test(start, the_device_is_listed_and_found_by_name);
    tcase_add_test(start, a_software_device_is_not_picked_unasked);
    tcase_add_test(start, without_a_driver);
    tcase_add_test(start, without_a_loader);
    tcase_add_test(plans, a_repeated_job_finds_its_plan);
    tcase_add_test(plans, the_plan_cache_is_bounded);
    tcase_add_test(memory, a_buffer_is_charged_for_its_whole_block);
    return harness_run(suite);
}
