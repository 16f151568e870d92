/* Jobs that are too large for the GPU's memory, through a real daemon. */
#include <unistd.h>

#include "daemon/util.h"
#include "tests/sort/trial.h"

#define MEMORY_LIMIT "--device-memory", "16M"
#define MEMORY_LIMIT_BYTES (16 * MIB)

static const struct trial small_job = {{.type = SORTD_U32}, .count = 1000};

/* Its arrays alone exceed the limit. */
START_TEST(a_job_beyond_the_limit_sorts_on_the_gpu)
{
    struct rig rig = rig_start(STRINGS(ON_GPU, MEMORY_LIMIT), NULL);
    struct trial trial = {
        .order = {SORTD_U64, .bit_low = 4, .bit_high = 12},
        .count = MEMORY_LIMIT_BYTES / 16 + 1,
        .payload = PAYLOAD_VALUES_8,
        .algorithm = SORTD_ALGORITHM_ONESWEEP,
    };

    ck_assert_int_eq(trial_run(&rig, &trial).backend, SORTD_BACKEND_GPU);
    ck_assert_uint_eq(client_metric(rig.client, "memory_limit_bytes"), MEMORY_LIMIT_BYTES);
    ck_assert_uint_le(client_metric(rig.client, "memory_bytes"), MEMORY_LIMIT_BYTES);
    rig_stop(&rig);
}
END_TEST

/* The rig's device buffer leaves 1 MiB, which one copy of these jobs' arrays would fill. */
static const char *const *const cramped[] = {
    STRINGS(ON_TINY_GPU, "--device-memory", "4M"),
    STRINGS(ON_TINY_GPU, "--device-memory", "4M", TUNE("import=0")),
};

START_TEST(every_kind_of_job_sorts_in_pieces)
{
    static const struct trial trials[] = {
        {.distribution = KEYS_EQUAL},
        {.distribution = KEYS_DUPLICATES, .order.descending = true},
        {.cut = CUT_ONE_HUGE},
        {.cut = CUT_TINY},
        {.cut = CUT_NO_SEGMENT},
        {.distribution = KEYS_FEW, .is_top = true, .top_count = 100},
        {.distribution = KEYS_FEW, .is_top = true, .top_count = 40000},
        {.is_indirect = true, .indirect_count = 100},
        {.is_indirect = true, .indirect_count = 62500},
    };
    struct rig rig = rig_start(cramped[_i], NULL);

    rig_buffer(&rig, SORTD_BUFFER_DEVICE, 3 * MIB);
    for (size_t i = 0; i < ARRAY_LENGTH(trials); i++) {
        struct trial trial = trials[i];
        enum place place = (i + _i) % 2 ? PLACE_DEVICE : PLACE_SHARED;

        trial.order.type = SORTD_U64;
        trial.order.bit_high = 16; /* fewer passes, and more ties */
        trial.count = 63000;
        trial.seed = i;
        trial.payload = i % 3 ? PAYLOAD_VALUES_8 : PAYLOAD_INDICES_8;
        trial.keys = trial.values = (struct route){place, place, i / 2 % 2};
        trial.control = place;
        trial.algorithm = i < 2 ? rig_algorithms(&rig)[i] : SORTD_ALGORITHM_AUTO;
        trial_run(&rig, &trial);
    }
    rig_stop(&rig);
}
END_TEST

static void assert_job_lacks_memory(struct rig *rig, uint64_t size_bytes)
{
    sortd_buffer *buffer = rig_buffer(rig, SORTD_BUFFER_SHARED, size_bytes);
    uint32_t *keys = sortd_buffer_data(buffer);
    sortd_job job = {sizeof job, SORTD_U32, .count = size_bytes / 4, .keys.buffer = buffer};
    uint64_t changed = 0;

    for (uint32_t i = 0; i < job.count; i++)
        keys[i] = ~i;
    FOR_EACH_ALGORITHM (job.algorithm, rig) {
        assert_result(rig->client, sortd_run(rig->client, &job, NULL), SORTD_E_NO_MEMORY);
        ck_assert_ptr_nonnull(strstr(sortd_message(rig->client), "memory"));
    }
    for (uint32_t i = 0; i < job.count; i++)
        changed += keys[i] != ~i;
    ck_assert_uint_eq(changed, 0);
}

/* No running job will ever free this memory, so a job must not wait for it. */
START_TEST(a_full_device_refuses_and_recovers)
{
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU, MEMORY_LIMIT), NULL);
    sortd_client *hog = client_connect(rig.daemon);
    sortd_buffer *buffer;

    assert_result(hog,
                  sortd_buffer_new(hog, SORTD_BUFFER_DEVICE, MEMORY_LIMIT_BYTES + 1, 0, &buffer),
                  SORTD_E_NO_MEMORY);
    trial_run_each(&rig, small_job); /* pooled scratch has to make way */
    for (uint64_t held_bytes = 0; held_bytes < MEMORY_LIMIT_BYTES; held_bytes += 4 * MIB)
        client_buffer(hog, SORTD_BUFFER_DEVICE, 4 * MIB);
    assert_result(hog, sortd_buffer_new(hog, SORTD_BUFFER_DEVICE, 1, 0, &buffer),
                  SORTD_E_NO_MEMORY);
    assert_job_lacks_memory(&rig, 4 * MIB);

    sortd_client_free(hog);
    while (client_metric(rig.client, "memory_bytes") >= 4 * MIB)
        usleep(1000);
    trial_run_each(&rig, small_job);
    rig_stop(&rig);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("pieces");

    tcase_add_test(rig_case(suite, "limit"), a_job_beyond_the_limit_sorts_on_the_gpu);
    tcase_add_loop_test(rig_case(suite, "kinds"), every_kind_of_job_sorts_in_pieces, 0,
                        ARRAY_LENGTH(cramped));
    tcase_add_test(rig_case(suite, "full"), a_full_device_refuses_and_recovers);
    return harness_run(suite);
}
