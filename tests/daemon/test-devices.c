/* A daemon with three mock GPUs: where jobs, buffers, semaphores and reservations go. */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "daemon/util.h"
#include "tests/daemon/mock_gpu.h"
#include "tests/daemon/raw.h"
#include "tests/daemon/shared_counter.h"
#include "tests/support/client.h"

#define DEVICE(number) MESSAGE(Device, device, .index = (number))

enum {
    DEVICE_COUNT = 3,
    COUNT = 1000,
    BYTES = COUNT * 4,
};

static struct process *sortd;
static sortd_client *client;
static struct raw *raw;

static void start(void)
{
    sortd = raw_start_mock(STRINGS("--devices", "0,1,2"));
    client = client_connect(sortd);
    raw = raw_connect(sortd->socket_path);
}

static void stop(void)
{
    raw_close(raw);
    sortd_client_free(client);
    harness_stop(sortd);
}

static uint64_t device_metric(int device, const char *name)
{
    char subject[32];

    snprintf(subject, sizeof subject, "device/%d", device);
    return raw_subject_metric(raw, subject, name);
}

static sortd_buffer *buffer_on(int device, uint64_t size_bytes)
{
    assert_ok(client, sortd_client_set_device(client, device));
    sortd_buffer *buffer = client_buffer(client, SORTD_BUFFER_DEVICE, size_bytes);

    assert_ok(client, sortd_client_set_device(client, SORTD_ANY_DEVICE));
    return buffer;
}

static void check_counts_up(sortd_buffer *buffer)
{
    uint32_t keys[COUNT];

    assert_ok(client, sortd_buffer_read(buffer, 0, keys, BYTES));
    for (uint32_t i = 0; i < COUNT; i++)
        ck_assert_uint_eq(keys[i], i + 1);
}

/* Returns the GPU that sorted the buffer. */
static uint64_t sort_in(sortd_buffer *buffer, sortd_reservation *reservation)
{
    sortd_job job = {sizeof job, SORTD_U32, COUNT, .keys.buffer = buffer,
                     .reservation = reservation};
    sortd_outcome outcome = {.struct_size = sizeof outcome};
    uint32_t keys[COUNT];

    for (uint32_t i = 0; i < COUNT; i++)
        keys[i] = COUNT - i;
    assert_ok(client, sortd_buffer_write(buffer, 0, keys, BYTES));
    assert_ok(client, sortd_run(client, &job, &outcome));
    ck_assert_int_eq(outcome.backend, SORTD_BACKEND_GPU);
    check_counts_up(buffer);
    return outcome.device;
}

static void check_says(const char *words)
{
    ck_assert_msg(strstr(sortd_message(client), words), "%s", sortd_message(client));
}

START_TEST(test_jobs_from_host_memory_go_to_the_least_busy)
{
    static const size_t counts[DEVICE_COUNT] = {3000, 1000, 2000};
    sortd_buffer *shared = client_buffer(client, SORTD_BUFFER_SHARED, BYTES);
    struct raw_buffer *held[DEVICE_COUNT];
    uint64_t ids[DEVICE_COUNT];

    for (int i = 0; i < DEVICE_COUNT; i++) {
        ck_assert_uint_eq(sort_in(shared, NULL), i);
        held[i] = raw_buffer_new(raw, counts[i]);
        ids[i] = raw_hold(raw, held[i]);
        raw_await_metric(raw, "jobs_running", i + 1);
        ck_assert_uint_eq(device_metric(i, "device_jobs_running"), 1);
    }
    ck_assert_uint_eq(sort_in(shared, NULL), 1);

    assert_ok(client, sortd_client_set_device(client, 0));
    ck_assert_uint_eq(sort_in(shared, NULL), 0);
    for (int i = 0; i < DEVICE_COUNT; i++) {
        raw_let_go(held[i]);
        ck_assert_uint_eq(raw_wait_ok(raw, ids[i])->outcome->device, i);
        raw_buffer_check_sorted(held[i]);
        ck_assert_uint_eq(device_metric(i, "device_load_bytes"), 0);
    }
    ck_assert_uint_eq(device_metric(2, "device_jobs_completed"), 2);
}
END_TEST

START_TEST(test_jobs_on_one_buffer_keep_their_order_across_devices)
{
    struct raw_buffer *held = raw_buffer_new(raw, COUNT);
    uint64_t first = raw_hold(raw, held);
    uint64_t second =
        raw_send(raw, SORT_IN(held->id, COUNT, .descending = true, .device = DEVICE(1)));
    uint64_t cancelled = raw_send(raw, SORT_IN(held->id, COUNT, .device = DEVICE(2)));

    raw_call(raw, CANCEL(cancelled));
    raw_await_metric(raw, "jobs_queued", 1);
    raw_let_go(held);
    ck_assert_uint_eq(raw_wait_ok(raw, first)->outcome->device, 0);
    ck_assert_uint_eq(raw_wait_ok(raw, second)->outcome->device, 1);
    raw_buffer_check_untouched(held);
    ck_assert_uint_eq(device_metric(2, "device_load_bytes"), 0);
}
END_TEST

START_TEST(test_a_device_is_chosen_by_index_or_uuid)
{
    const uint8_t last[16] = {DEVICE_COUNT};
    const uint8_t absent[16] = {DEVICE_COUNT + 1};
    sortd_export exported = {.struct_size = sizeof exported};
    sortd_buffer *buffer = buffer_on(1, BYTES);

    ck_assert_int_eq(sortd_client_device_count(client), DEVICE_COUNT);
    ck_assert(sortd_buffer_device(buffer) == 1 && sort_in(buffer, NULL) == 1);

    assert_ok(client, sortd_client_set_device_uuid(client, last));
    assert_result(client, sortd_client_set_device_uuid(client, absent), SORTD_E_UNSUPPORTED);
    check_says("04000000");
    assert_result(client, sortd_client_set_device(client, DEVICE_COUNT), SORTD_E_INVALID);
    assert_result(client, sortd_client_set_device(client, -2), SORTD_E_INVALID);
    ck_assert_uint_eq(sort_in(buffer, NULL), 1);

    assert_ok(client, sortd_buffer_new(client, SORTD_BUFFER_DEVICE, BYTES, SORTD_BUFFER_EXPORTABLE,
                                       &buffer));
    assert_ok(client, sortd_buffer_export(buffer, &exported));
    close(exported.fd);
    ck_assert_mem_eq(exported.device_uuid, last, sizeof last);
    ck_assert_uint_eq(sort_in(buffer, NULL), 2);

    raw_refused(
        raw,
        REQUEST(CREATE_BUFFER, CreateBuffer, create_buffer, .size_bytes = 1, .device = DEVICE(3)),
        CODE(INVALID), "no device 3");
    raw_refused(raw, SORT_IN(raw_buffer_new(raw, COUNT)->id, COUNT, .device = DEVICE(UINT32_MAX)),
                CODE(INVALID), "no device");
}
END_TEST

START_TEST(test_clients_are_spread_and_each_ones_buffers_stay_together)
{
    struct raw *others[DEVICE_COUNT];

    for (unsigned i = 0; i < DEVICE_COUNT; i++) {
        others[i] = raw_connect(sortd->socket_path);
        ck_assert_uint_eq(raw_call(others[i], CREATE(BYTES))->buffer->device, i);
        ck_assert_uint_eq(raw_call(others[i], CREATE(BYTES))->buffer->device, i);
    }

    /* With nothing left on its device, a client is placed anew. */
    raw_call(others[2], RELEASE(1));
    raw_call(others[2], RELEASE(2));
    raw_call(others[1], SORT_IN(1, COUNT));
    ck_assert_uint_eq(raw_call(others[2], CREATE(BYTES))->buffer->device, 1);

    /* An export goes to the first device, however busy, and later buffers follow it. */
    sortd_buffer *exported;
    assert_ok(client, sortd_buffer_new(client, SORTD_BUFFER_DEVICE, BYTES, SORTD_BUFFER_EXPORTABLE,
                                       &exported));
    ck_assert_int_eq(sortd_buffer_device(exported), 0);
    ck_assert_int_eq(sortd_buffer_device(buffer_on(SORTD_ANY_DEVICE, BYTES)), 0);

    for (unsigned i = 0; i < DEVICE_COUNT; i++)
        raw_close(others[i]);
    raw_await_metric(raw, "clients", 2);
    for (int i = 0; i < DEVICE_COUNT; i++)
        ck_assert_uint_eq(device_metric(i, "device_load_bytes"), 0);
}
END_TEST

START_TEST(test_a_full_device_is_passed_over_unless_it_is_chosen)
{
    sortd_buffer *refused;

    buffer_on(0, MOCK_MEMORY_BYTES);
    ck_assert_uint_eq(device_metric(0, "device_held_bytes"), MOCK_MEMORY_BYTES);
    ck_assert_uint_eq(device_metric(1, "device_held_bytes"), 0);
    ck_assert_int_eq(sortd_buffer_device(buffer_on(SORTD_ANY_DEVICE, BYTES)), 1);
    ck_assert_uint_eq(client_metric(client, "user_device_bytes"), MOCK_MEMORY_BYTES + BYTES);

    assert_ok(client, sortd_client_set_device(client, 0));
    assert_result(client, sortd_buffer_new(client, SORTD_BUFFER_DEVICE, BYTES, 0, &refused),
                  SORTD_E_NO_MEMORY);
    raw_refused(raw, CREATE(MOCK_MEMORY_BYTES + 1), CODE(NO_MEMORY), "");
    ck_assert_uint_eq(device_metric(2, "device_load_bytes"), 0);
}
END_TEST

START_TEST(test_a_job_uses_one_devices_buffers)
{
    sortd_array first = {.buffer = buffer_on(0, BYTES)};
    sortd_array second = {.buffer = buffer_on(2, BYTES)};
    sortd_array shared = {.buffer = client_buffer(client, SORTD_BUFFER_SHARED, BYTES)};
    sortd_column column = {sizeof column, SORTD_COLUMN_NUMBERS, .key_type = SORTD_U32,
                           .data = first};
    sortd_job keys = {sizeof keys, SORTD_U32, COUNT, .keys = first, .keys_out = second};
    sortd_job table = {sizeof table,          .count = COUNT,     .indices_out = second,
                       .index_size_bytes = 4, .columns = &column, .column_count = 1};
    sortd_request *request;

    sort_in(first.buffer, NULL);
    assert_result(client, sortd_run(client, &keys, NULL), SORTD_E_INVALID);
    check_says("on devices 0 and 2");
    assert_result(client, sortd_run(client, &table, NULL), SORTD_E_INVALID);
    check_says("on devices 2 and 0");
    assert_ok(client, sortd_submit_copy(client, &second, &first, BYTES, &request));
    assert_result(client, sortd_request_wait(request, SORTD_FOREVER, NULL), SORTD_E_INVALID);
    check_says("through a shared buffer");

    assert_ok(client, sortd_submit_copy(client, &shared, &first, BYTES, &request));
    assert_ok(client, sortd_submit_copy(client, &second, &shared, BYTES, &request));
    check_counts_up(second.buffer);
}
END_TEST

START_TEST(test_a_reservation_stays_on_its_device)
{
    sortd_buffer *shared = client_buffer(client, SORTD_BUFFER_SHARED, BYTES);
    sortd_job job = {sizeof job, SORTD_U32, COUNT, .keys.buffer = shared};
    sortd_reservation *reservation;

    assert_ok(client, sortd_client_set_device(client, 2));
    assert_ok(client, sortd_reserve(client, &job, &reservation));
    assert_ok(client, sortd_client_set_device(client, 0));
    ck_assert_uint_eq(sort_in(shared, reservation), 2);
    ck_assert_uint_eq(device_metric(2, "device_held_bytes"), BYTES);

    job.keys.buffer = buffer_on(1, BYTES);
    assert_ok(client, sortd_reserve(client, &job, &reservation));
    ck_assert_uint_eq(sort_in(buffer_on(1, BYTES), reservation), 1);
    job.keys.buffer = buffer_on(0, BYTES);
    job.reservation = reservation;
    assert_result(client, sortd_run(client, &job, NULL), SORTD_E_INVALID);
    check_says("the reservation is on device 1");
}
END_TEST

START_TEST(test_each_device_has_its_own_semaphores)
{
    sortd_job job = {sizeof job, SORTD_U32, COUNT, .wait.value = 1};
    struct shared_counter *counters[DEVICE_COUNT];
    sortd_request *requests[DEVICE_COUNT];

    for (int i = 0; i < DEVICE_COUNT; i++) {
        sortd_export exported = {.struct_size = sizeof exported};

        job.keys.buffer = buffer_on(i, BYTES);
        assert_ok(client, sortd_client_set_device(client, i));
        assert_ok(client, sortd_semaphore_new(client, 0, &job.wait.semaphore));
        assert_ok(client, sortd_semaphore_export(job.wait.semaphore, &exported));
        ck_assert_int_eq(exported.device_uuid[0], i + 1);
        counters[i] = shared_counter_map(exported.fd);
        close(exported.fd);
        assert_ok(client, sortd_submit(client, &job, &requests[i]));
    }
    for (int i = DEVICE_COUNT; i-- > 0;) {
        raw_await_metric(raw, "jobs_queued", i + 1);
        counters[i]->value = 1;
        assert_ok(client, sortd_request_wait(requests[i], SORTD_FOREVER, NULL));
        shared_counter_unmap(counters[i]);
    }
}
END_TEST

/* The job never begins. Polling for all that time would take three times the CPU time allowed. */
START_TEST(test_polling_for_a_job_in_gpu_memory_ends)
{
    sortd_job job = {sizeof job, SORTD_U32, COUNT, .keys.buffer = buffer_on(1, BYTES),
                     .wait.value = 1};

    assert_ok(client, sortd_semaphore_new(client, 0, &job.wait.semaphore));
    sortd_client_set_timeout(client, 300);

    clock_t before = clock();
    assert_result(client, sortd_run(client, &job, NULL), SORTD_E_TIMEOUT);
    ck_assert_int_lt(clock() - before, CLOCKS_PER_SEC / 10);
}
END_TEST

START_TEST(test_losing_one_device_lets_the_others_finish)
{
    struct process *daemon = raw_start_mock(STRINGS("--devices", "0,1"));
    struct raw *own = raw_connect(daemon->socket_path);
    struct raw_buffer *held = raw_buffer_new(own, COUNT);
    struct raw_buffer *fatal = raw_buffer_new(own, COUNT);
    uint64_t id = raw_hold(own, held);

    fatal->keys[0] = MOCK_LOSE_DEVICE;
    raw_refused(own, SORT_IN(fatal->id, COUNT), CODE(DEVICE_LOST), "device 1: ");
    raw_let_go(held);
    raw_wait_ok(own, id);
    raw_buffer_check_sorted(held);
    raw_close(own);
    ck_assert_int_eq(process_wait(daemon), 1);
    process_free(daemon);
}
END_TEST

START_TEST(test_sixteen_devices_are_all_listed)
{
    struct process *daemon =
        raw_start_mock(STRINGS("--devices", "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"));
    struct raw *own = raw_connect(daemon->socket_path);
    struct raw_buffer *keys = raw_buffer_new(own, COUNT);

    raw_call(own, SORT_IN(keys->id, COUNT, .device = DEVICE(15)));
    ck_assert_uint_eq(raw_subject_metric(own, "device/15", "device_jobs_completed"), 1);
    ck_assert_uint_eq(raw_subject_metric(own, "device/4", "device_index"), 4);
    raw_close(own);
    harness_stop(daemon);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("devices");
    TCase *three = harness_case(suite, "three");
    TCase *others = harness_case(suite, "others");

    tcase_add_checked_fixture(three, start, stop);
    tcase_add_test(three, test_jobs_from_host_memory_go_to_the_least_busy);
    tcase_add_test(three, test_jobs_on_one_buffer_keep_their_order_across_devices);
    tcase_add_test(three, test_a_device_is_chosen_by_index_or_uuid);
    tcase_add_test(three, test_clients_are_spread_and_each_ones_buffers_stay_together);
    tcase_add_test(three, test_a_full_device_is_passed_over_unless_it_is_chosen);
    tcase_add_test(three, test_a_job_uses_one_devices_buffers);
    tcase_add_test(three, test_a_reservation_stays_on_its_device);
    tcase_add_test(three, test_each_device_has_its_own_semaphores);
    tcase_add_test(three, test_polling_for_a_job_in_gpu_memory_ends);
    tcase_add_test(others, test_losing_one_device_lets_the_others_finish);
    tcase_add_test(others, test_sixteen_devices_are_all_listed);
    return harness_run(suite);
}
