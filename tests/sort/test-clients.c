/* Jobs that meet: of several clients, of one client in flight, and of a client that meddles. */
#include <pthread.h>
#include <stdlib.h>

#include "daemon/util.h"
#include "tests/sort/batch.h"
#include "tests/sort/meddling.h"
#include "tests/sort/pairs.h"
#include "tests/sort/trial.h"
#include "tests/support/verify.h"

#define CLIENT_COUNT 4
#define CHAIN_COUNT 12

static const struct {
    const char *const *arguments;
    uint64_t count; /* for several threads, tiles or slices */
} backends[] = {
    {STRINGS(ON_CPU), 200000},
    {STRINGS(ON_TINY_GPU), 4000},
    {STRINGS(ON_TINY_GPU, TUNE("slice_bytes=4096")), 4000},
    {STRINGS(ON_TINY_GPU, TUNE("slice_bytes=4096"), TUNE("import=0")), 4000},
    {STRINGS(ON_TINY_GPU, TUNE("import=0"), "--verify"), 4000}, /* which no meddler may fail */

    /* These read and write a shared buffer where it is, as every GPU does an exported one. */
    {STRINGS(ON_TINY_GPU, TUNE("packing_from=0"), TUNE("direct_access=2")), 4000},
    {STRINGS(ON_TINY_GPU, TUNE("direct_access=2"), TUNE("splitters_from=1"),
             TUNE("always_split=1")),
     4000},
};

struct guest {
    struct process daemon; /* a copy, since reading the log writes to it */
    unsigned number;
    uint64_t count;
};

static void *visit(void *argument)
{
    static const sortd_key_type types[CLIENT_COUNT] = {SORTD_U32, SORTD_U64, SORTD_I32, SORTD_U64};
    struct guest *guest = argument;
    struct rig rig = rig_join(&guest->daemon);

    trial_sample(&rig, types[guest->number], guest->number % 2 ? PAYLOAD_VALUES_8 : PAYLOAD_NONE,
                 guest->count / (guest->number + 2));
    rig_leave(&rig);
    return NULL;
}

START_TEST(clients_at_once_get_their_own_results)
{
    struct rig rig = rig_start(backends[_i].arguments, NULL);
    struct guest guests[CLIENT_COUNT];
    pthread_t threads[CLIENT_COUNT];

    for (unsigned i = 0; i < CLIENT_COUNT; i++) {
        guests[i] = (struct guest){*rig.daemon, i, backends[_i].count};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, visit, &guests[i]), 0);
    }
    for (unsigned i = 0; i < CLIENT_COUNT; i++)
        pthread_join(threads[i], NULL);
    rig_stop(&rig);
}
END_TEST

/* Upload, sort and download, all submitted at once. The device buffer is freed under them. */
static sortd_request *submit_chain(sortd_client *client, sortd_buffer *shared, uint64_t count)
{
    uint64_t size_bytes = 16 * count;
    sortd_array host = {.buffer = shared};
    sortd_array device = {.buffer = client_buffer(client, SORTD_BUFFER_DEVICE, size_bytes)};
    sortd_job job = pairs_job(device.buffer, count, SORTD_ALGORITHM_AUTO);
    sortd_request *upload;
    sortd_request *sort;
    sortd_request *download;

    assert_ok(client, sortd_submit_copy(client, &device, &host, size_bytes, &upload));
    assert_ok(client, sortd_submit(client, &job, &sort));
    assert_ok(client, sortd_submit_copy(client, &host, &device, size_bytes, &download));
    sortd_request_free(upload);
    sortd_request_free(sort);
    sortd_buffer_free(device.buffer);
    return download;
}

START_TEST(chains_in_flight_keep_their_order)
{
    struct rig rig = rig_start(backends[_i].arguments, NULL);
    struct {
        struct records records;
        uint64_t fingerprint;
        sortd_request *last;
    } chains[CHAIN_COUNT];

    for (unsigned i = 0; i < CHAIN_COUNT; i++) {
        uint64_t count = 1 + random_word(_i, i) % backends[_i].count;
        sortd_buffer *buffer = client_buffer(rig.client, SORTD_BUFFER_SHARED, 16 * count);
        uint64_t *words = sortd_buffer_data(buffer);

        keys_generate(words, SORTD_U64, count, i % KEYS_DISTRIBUTION_COUNT, i);
        keys_number(words + count, 8, count);
        chains[i].records = pairs_at(words, count);
        chains[i].fingerprint = verify_fingerprint(&chains[i].records);
        chains[i].last = submit_chain(rig.client, buffer, count);
    }
    for (unsigned i = 0; i < CHAIN_COUNT; i++) {
        assert_ok(rig.client, sortd_request_wait(chains[i].last, SORTD_FOREVER, NULL));
        ck_assert_pstr_eq(verify_sorted(&chains[i].records, chains[i].fingerprint), NULL);
    }
    rig_stop(&rig);
}
END_TEST

/* Beside 2 MiB of buffers, room for every batch; and for every job, but no large batch. */
static const struct {
    const char *const *arguments;
    const char *const *taken;
} batches[] = {
    {STRINGS(ON_TINY_GPU, TUNE("packing_from=0"), "--device-memory", "64M"), STRINGS("batch")},
    {STRINGS(ON_TINY_GPU, "--device-memory", "3M"), STRINGS("batch")},
    {STRINGS(ON_TINY_GPU, TUNE("import=0"), "--verify"), STRINGS("staged batch", "verify")},
};

START_TEST(jobs_that_wait_together_share_a_submission)
{
    struct rig rig = rig_start(batches[_i].arguments, NULL);

    batch_submit_and_check(&rig);
    rig_assert_took(&rig, batches[_i].taken);
    rig_stop(&rig);
}
END_TEST

START_TEST(a_meddler_sees_no_other_jobs_bytes)
{
    struct rig rig = rig_start(backends[_i].arguments, NULL);

    meddle_with_keys(&rig, backends[_i].count);
    rig_stop(&rig);
}
END_TEST

/* Its memory may have been another job's scratch, or the buffer of the round before. */
START_TEST(a_device_buffer_starts_zeroed)
{
    struct rig rig = rig_start(backends[_i].arguments, NULL);
    uint64_t count = backends[_i].count;
    uint64_t *words = calloc(count, 8);

    ck_assert_ptr_nonnull(words);
    for (unsigned round = 0; round < 4; round++) {
        uint64_t size_bytes = 8 * count - round;
        uint64_t seen = 0;

        meddling_poison(&rig, count, SORTD_ALGORITHM_AUTO);

        sortd_buffer *buffer = client_buffer(rig.client, SORTD_BUFFER_DEVICE, size_bytes);

        words[count - 1] = 0;
        assert_ok(rig.client, sortd_buffer_read(buffer, 0, words, size_bytes));
        for (uint64_t i = 0; i < count; i++)
            seen |= words[i];
        ck_assert_uint_eq(seen, 0);
        memset(words, 0xff, size_bytes);
        assert_ok(rig.client, sortd_buffer_write(buffer, 0, words, size_bytes));
        sortd_buffer_free(buffer);
    }
    free(words);
    rig_stop(&rig);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("clients");
    int count = ARRAY_LENGTH(backends);

    tcase_add_loop_test(rig_case(suite, "concurrent"), clients_at_once_get_their_own_results, 0,
                        count);
    tcase_add_loop_test(rig_case(suite, "chains"), chains_in_flight_keep_their_order, 0, count);
    tcase_add_loop_test(rig_case(suite, "batches"), jobs_that_wait_together_share_a_submission, 0,
                        ARRAY_LENGTH(batches));
    tcase_add_loop_test(rig_case(suite, "meddler"), a_meddler_sees_no_other_jobs_bytes, 0, count);
    tcase_add_loop_test(rig_case(suite, "zeroed"), a_device_buffer_starts_zeroed, 0, 2);
    return harness_run(suite);
}
