/*
 * The real Vulkan back end on two devices. The second is a copy of lavapipe's library, so that the
 * two share no state and no function, as with GPUs of two vendors.
 */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "daemon/cpu/cpu.h"
#include "daemon/util.h"
#include "tests/sort/batch.h"
#include "tests/sort/trial.h"

#define ON_BOTH ON_TINY_GPU, "--devices", "0,1"

static char folder[] = "/tmp/sortd-test-XXXXXX";
static char paths[3][64]; /* the two manifests, and the copy */

static bool copy_file(const char *to, const char *from)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int target = open(to, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRWXU);
    ssize_t sent;

    while ((sent = sendfile(target, source, NULL, GIB)) > 0)
        continue;
    close(source);
    return close(target) == 0 && sent == 0;
}

static bool write_manifest(const char *path, const char *library)
{
    FILE *file = fopen(path, "we");

    return file &&
           fprintf(file,
                   "{\"file_format_version\": \"1.0.0\", \"ICD\": {\"api_version\": \"1.3.0\", "
                   "\"library_path\": \"%s\"}}",
                   library) > 0 &&
           fclose(file) == 0;
}

static bool install_drivers(const char *library)
{
    char both[2 * sizeof *paths];

    if (!mkdtemp(folder))
        return false;
    snprintf(paths[0], sizeof *paths, "%s/first.json", folder);
    snprintf(paths[1], sizeof *paths, "%s/second.json", folder);
    snprintf(paths[2], sizeof *paths, "%s/second.so", folder);
    snprintf(both, sizeof both, "%s:%s", paths[0], paths[1]);
    setenv("VK_DRIVER_FILES", both, true);
    setenv("VK_ICD_FILENAMES", both, true);
    return copy_file(paths[2], library) && write_manifest(paths[0], library) &&
           write_manifest(paths[1], paths[2]);
}

static uint64_t sum_over_devices(struct rig *rig, const char *name)
{
    const sortd_metric *metric;
    sortd_status *status;
    uint64_t sum = 0;

    assert_ok(rig->client, sortd_status_new(rig->client, &status));
    for (size_t i = 0; (metric = sortd_status_metric(status, i)); i++)
        sum += strcmp(metric->name, name) == 0 ? metric->number : 0;
    sortd_status_free(status);
    return sum;
}

/* The rig keeps its shared buffer, so both devices use the same one, and each has its own buffers.
 */
START_TEST(each_device_sorts_from_every_place)
{
    static const enum place places[] = {PLACE_SHARED, PLACE_DEVICE, PLACE_MEMORY, PLACE_EXPORTED};
    struct rig rig = rig_start(_i ? STRINGS(ON_BOTH, TUNE("import=0")) : STRINGS(ON_BOTH), NULL);
    struct trial trial = {
        {.type = SORTD_U32}, .count = 3000, .algorithm = SORTD_ALGORITHM_ONESWEEP};

    ck_assert_int_eq(sortd_client_device_count(rig.client), 2);
    for (int turn = 0; turn < 4; turn++) {
        assert_ok(rig.client, sortd_client_set_device(rig.client, turn % 2));
        for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
            trial.seed++;
            trial.keys = (struct route){places[i], PLACE_SHARED, .apart = turn >= 2};
            ck_assert_uint_eq(trial_run(&rig, &trial).device, turn % 2);
        }
        sortd_buffer_free(rig.device);
        sortd_buffer_free(rig.exported);
        rig.device = rig.exported = NULL;
    }
    rig_stop(&rig);
}
END_TEST

/* Such jobs borrow blocks of host memory, which go from one device to the other. */
START_TEST(each_device_sorts_in_pieces)
{
    struct rig rig = rig_start(STRINGS(ON_BOTH, "--device-memory", "2M"), NULL);
    struct trial trial = {
        {.type = SORTD_U32}, .count = 300000, .algorithm = SORTD_ALGORITHM_ONESWEEP};
    sortd_buffer *refused;

    for (int turn = 0; turn < 3; turn++, trial.seed++) {
        assert_ok(rig.client, sortd_client_set_device(rig.client, turn % 2));
        ck_assert_uint_eq(trial_run(&rig, &trial).device, turn % 2);
    }

    /* Each device has the whole of --device-memory, and a quota of its own. */
    for (int device = 0; device < 2; device++) {
        assert_ok(rig.client, sortd_client_set_device(rig.client, device));
        client_buffer(rig.client, SORTD_BUFFER_DEVICE, 2 * MIB);
        assert_result(rig.client, sortd_buffer_new(rig.client, SORTD_BUFFER_DEVICE, 1, 0, &refused),
                      SORTD_E_NO_MEMORY);
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(a_job_goes_where_it_fits_whole)
{
    struct rig rig = rig_start(STRINGS(ON_BOTH, "--device-memory", "17M"), NULL);
    struct trial trial = {
        {.type = SORTD_U32}, .count = 150000, .algorithm = SORTD_ALGORITHM_ONESWEEP};

    /* In the first round only device 1 has room for the whole job, and in the second none has. */
    for (int device = 0; device < 2; device++) {
        assert_ok(rig.client, sortd_client_set_device(rig.client, device));
        client_buffer(rig.client, SORTD_BUFFER_DEVICE, 16 * MIB);
        assert_ok(rig.client, sortd_client_set_device(rig.client, SORTD_ANY_DEVICE));
        ck_assert_uint_eq(trial_run(&rig, &trial).device, device == 0 ? 1 : 0);
    }
    rig_stop(&rig);
}
END_TEST

START_TEST(the_second_device_runs_batches)
{
    struct rig rig = rig_start(STRINGS(ON_BOTH), NULL);

    assert_ok(rig.client, sortd_client_set_device(rig.client, 1));
    batch_submit_and_check(&rig);
    ck_assert_uint_eq(client_metric(rig.client, "device_jobs_completed"), 0); /* the first's */
    rig_stop(&rig);
}
END_TEST

/* So many keys are staged in a device buffer, which must be on the output's device. */
START_TEST(ordinary_memory_follows_the_jobs_device_buffer)
{
    enum {
        COUNT = 9 * MIB / sizeof(uint32_t),
        LEAST_AT = COUNT / 2
    };
    struct rig rig = rig_start(STRINGS(ON_BOTH), NULL);
    sortd_outcome outcome = {.struct_size = sizeof outcome};
    int32_t *keys = calloc(COUNT, sizeof *keys);
    sortd_job job = {sizeof job,    SORTD_I32,           COUNT,
                     SORTD_TOP,     .keys.memory = keys, .index_size_bytes = 4,
                     .top_count = 1};
    uint32_t position;

    ck_assert_ptr_nonnull(keys);
    keys[LEAST_AT] = -1;
    assert_ok(rig.client, sortd_client_set_device(rig.client, 1));
    job.indices_out.buffer = client_buffer(rig.client, SORTD_BUFFER_DEVICE, sizeof position);
    assert_ok(rig.client, sortd_client_set_device(rig.client, 0));
    assert_ok(rig.client, sortd_run(rig.client, &job, &outcome));
    assert_ok(rig.client, sortd_buffer_read(job.indices_out.buffer, 0, &position, sizeof position));
    ck_assert(outcome.device == 1 && position == LEAST_AT);
    free(keys);
    rig_stop(&rig);
}
END_TEST

START_TEST(the_default_is_one_device)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);

    ck_assert_int_eq(sortd_client_device_count(rig.client), 1);
    rig_stop(&rig);
}
END_TEST

START_TEST(devices_in_host_memory_share_half_of_it)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU, "--backend", "auto", "--devices", "all"), NULL);
    uint64_t allowance_bytes = cpu_default_settings().memory_limit_bytes;
    uint64_t gpu_bytes = sum_over_devices(&rig, "device_memory_limit_bytes");

    ck_assert_int_eq(sortd_client_device_count(rig.client), 2);
    ck_assert_uint_le(gpu_bytes, allowance_bytes / 2);
    ck_assert_uint_eq(gpu_bytes + client_metric(rig.client, "cpu_memory_limit_bytes"),
                      allowance_bytes);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_device_that_does_not_open_is_left_out_unless_it_was_named)
{
    const char *const *broken = STRINGS(_i ? "ALTERED_BROKEN_DEVICE=1" : "ALTERED_BROKEN_DEVICE=0");
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU, "--devices", "all"), broken);

    ck_assert_int_eq(sortd_client_device_count(rig.client), 1);
    ck_assert_ptr_nonnull(strstr(process_log(rig.daemon), _i ? "cannot open Vulkan device 1"
                                                             : "cannot open Vulkan device 0"));
    rig_stop(&rig);

    struct process *daemon = process_new(STRINGS("--devices", "1,0"), broken);
    ck_assert_int_eq(process_wait(daemon), 1);
    ck_assert_ptr_nonnull(strstr(process_log(daemon), _i ? "cannot open Vulkan device 0"
                                                         : "cannot open Vulkan device 1"));
    process_free(daemon);
}
END_TEST

START_TEST(an_index_past_the_last_is_a_usage_error)
{
    struct process *daemon = process_new(STRINGS(ON_GPU, "--devices", "0,2"), NULL);

    ck_assert_int_eq(process_wait(daemon), 2);
    ck_assert_ptr_nonnull(strstr(process_log(daemon), "no Vulkan device 2"));
    process_free(daemon);
}
END_TEST

static void use_altered_daemon(void)
{
    const char *program = getenv("ALTERED_SORTD");

    ck_assert_ptr_nonnull(program);
    setenv("SORTD", program, true);
}

static int run_tests(void)
{
    Suite *suite = suite_create("two lavapipes");
    TCase *plain = rig_case(suite, "plain");
    TCase *altered = rig_case(suite, "altered");

    tcase_add_loop_test(plain, each_device_sorts_from_every_place, 0, 2);
    tcase_add_test(plain, each_device_sorts_in_pieces);
    tcase_add_test(plain, a_job_goes_where_it_fits_whole);
    tcase_add_test(plain, the_second_device_runs_batches);
    tcase_add_test(plain, ordinary_memory_follows_the_jobs_device_buffer);
    tcase_add_test(plain, the_default_is_one_device);
    tcase_add_test(plain, an_index_past_the_last_is_a_usage_error);
    tcase_add_checked_fixture(altered, use_altered_daemon, NULL);
    tcase_add_test(altered, devices_in_host_memory_share_half_of_it);
    tcase_add_loop_test(altered, a_device_that_does_not_open_is_left_out_unless_it_was_named, 0, 2);
    return harness_run(suite);
}

int main(void)
{
    glob_t found;

    if (glob("/usr/lib{,64,/*}/libvulkan_lvp.so", GLOB_BRACE, NULL, &found) != 0)
        return HARNESS_SKIP;

    bool is_installed = install_drivers(found.gl_pathv[0]);
    globfree(&found);

    int status = is_installed ? run_tests() : EXIT_FAILURE;
    for (size_t i = 0; i < ARRAY_LENGTH(paths); i++)
        unlink(paths[i]);
    rmdir(folder);
    return status;
}
