/* Several users of one daemon: their quotas, their turns and their status. It needs root. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/util.h"
#include "tests/daemon/mock_gpu.h"
#include "tests/daemon/raw.h"
#include "tests/support/client.h"

enum {
    ALICE = 60001,
    BOB = 60002,
    DESCRIPTORS = 100,
    CONNECTIONS = 25, /* what that leaves for clients */
    COUNT = 1000,
};

static struct process *sortd;
static struct raw *root;

static void start_with(const char *const *arguments)
{
    ck_assert(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}));
    sortd = raw_start_mock(arguments);
    root = raw_connect(sortd->socket_path);
    ck_assert(!chmod(sortd->folder, 0711) && !chmod(sortd->socket_path, 0666));
    while (raw_subject_metric(root, "user/0", "user_clients") > 1)
        usleep(1000);
}

static void start(void)
{
    start_with(NULL);
}

static void stop(void)
{
    raw_close(root);
    harness_stop(sortd);
}

static struct raw *connect_as(uid_t uid)
{
    ck_assert_int_eq(seteuid(uid), 0);
    struct raw *raw = raw_connect(sortd->socket_path);

    ck_assert_int_eq(seteuid(0), 0);
    return raw;
}

START_TEST(test_the_quota_of_connections)
{
    struct raw *admitted[(CONNECTIONS - 1) * 3 / 4];
    sortd_client *late = sortd_client_new();

    ck_assert_uint_eq(raw_metric(root, "clients_limit"), CONNECTIONS);
    for (size_t i = 0; i < ARRAY_LENGTH(admitted); i++)
        admitted[i] = connect_as(ALICE);
    ck_assert_int_eq(seteuid(ALICE), 0);
    for (unsigned i = 0; i < 100; i++) {
        assert_result(late, sortd_connect(late, sortd->socket_path), SORTD_E_LIMIT);
        ck_assert_ptr_nonnull(strstr(sortd_message(late), "60001 has a quota of 18 connections"));
    }
    ck_assert_int_eq(seteuid(0), 0);
    sortd_client_free(late);

    struct raw *bob = connect_as(BOB);

    raw_check_sorts(bob);
    raw_close(bob);
    for (size_t i = 0; i < ARRAY_LENGTH(admitted); i++)
        raw_close(admitted[i]);
    while (raw_subject_metric(root, "user/60001", "user_clients") > 0)
        usleep(1000);
    raw_close(connect_as(ALICE));
}
END_TEST

START_TEST(test_the_quotas_of_bytes_span_connections)
{
    struct raw *alice = connect_as(ALICE);
    struct raw *again = connect_as(ALICE);
    struct raw *bob = connect_as(BOB);
    uint64_t size_bytes = raw_metric(root, "shared_buffer_limit_bytes") / 5 * 2;
    int sparse = raw_memfd(size_bytes, F_SEAL_SHRINK);
    uint64_t id = raw_wait_ok(alice, raw_send_fd(alice, REGISTER(size_bytes), sparse))->buffer->id;

    raw_wait_error(again, raw_send_fd(again, REGISTER(size_bytes), sparse), CODE(LIMIT),
                   "bytes of shared memory");
    raw_refused(again, CREATE(raw_metric(root, "memory_limit_bytes") / 5 * 4), CODE(LIMIT),
                "bytes of device memory");
    raw_check_sorts(bob);
    raw_call(alice, RELEASE(id));
    raw_wait_ok(again, raw_send_fd(again, REGISTER(size_bytes), sparse));
    raw_refused(bob, STOP(), CODE(DENIED), "root");
    close(sparse);
    raw_close(alice);
    raw_close(again);
    raw_close(bob);
}
END_TEST

/* It would fit the quota of shared bytes, and leave the CPU next to nothing for others' jobs. */
START_TEST(test_a_reservation_cannot_take_most_of_the_cpus_memory)
{
    struct raw *alice = connect_as(ALICE);
    uint64_t count = raw_metric(root, "memory_limit_bytes") / 30; /* 24 bytes of scratch each */
    int sparse = raw_memfd(count * sizeof(uint32_t), F_SEAL_SHRINK);
    uint64_t request = raw_send_fd(alice, REGISTER(count * sizeof(uint32_t)), sparse);
    uint64_t id = raw_wait_ok(alice, request)->buffer->id;
    Sortd__Wire__Sort *largest =
        MESSAGE(Sort, sort, .key_type = TYPE(U32), .count = count, .algorithm = ALGORITHM(CPU),
                .keys = ARRAY(id, 0), .index_size_bytes = 8, .indices_out = ARRAY(id, 0),
                .top = MESSAGE(Top, top, .count = 0));

    raw_refused(alice, RESERVE(largest), CODE(LIMIT), "the CPU's scratch");
    close(sparse);
    raw_close(alice);
}
END_TEST

START_TEST(test_a_device_buffer_is_charged_for_its_whole_block)
{
    stop();
    start_with(STRINGS("--backend", "cpu"));

    struct raw *alice = connect_as(ALICE);

    raw_call(alice, CREATE(1));
    raw_call(alice, CREATE(MIB + 1));
    ck_assert_uint_eq(raw_subject_metric(root, "user/60001", "user_device_bytes"),
                      raw_metric(root, "memory_bytes"));
    raw_refused(alice, CREATE(UINT64_MAX), CODE(NO_MEMORY), "bytes of device memory");
    raw_close(alice);
}
END_TEST

START_TEST(test_a_buffer_is_charged_while_a_job_keeps_it)
{
    struct raw *alice = connect_as(ALICE);
    struct raw_buffer *held = raw_buffer_new(alice, COUNT);
    uint64_t job = raw_hold(alice, held);

    raw_call(alice, RELEASE(held->id));
    ck_assert_uint_eq(raw_subject_metric(root, "user/60001", "user_shared_bytes"),
                      sizeof(uint32_t[COUNT]));
    ck_assert_uint_eq(raw_subject_metric(root, "user/60001", "user_jobs_running"), 1);
    raw_let_go(held);
    raw_wait_ok(alice, job);
    while (raw_subject_metric(root, "user/60001", "user_buffers") > 0)
        usleep(1000);
    ck_assert_uint_eq(raw_subject_metric(root, "user/60001", "user_shared_bytes"), 0);
    ck_assert_uint_eq(raw_subject_metric(root, "user/60001", "user_jobs_completed"), 1);
    ck_assert_uint_gt(raw_subject_metric(root, "user/60001", "user_gpu_ns"), 0);
    ck_assert_uint_eq(raw_subject_metric(root, "user/0", "user_gpu_ns"), 0);
    raw_close(alice);
}
END_TEST

/* Were the free lane to go to any of the crowd, that job would hold it for good. */
START_TEST(test_one_connection_passes_sixteen)
{
    struct raw *crowd[16];
    struct raw *bob = connect_as(BOB);

    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++) {
        crowd[i] = connect_as(ALICE);
        raw_hold(crowd[i], raw_buffer_new(crowd[i], COUNT));
        raw_call(crowd[i], GET_STATUS());
    }

    struct raw_buffer *keys = raw_buffer_new(bob, COUNT);
    uint64_t job = raw_send(bob, SORT_IN(keys->id, COUNT));

    ck_assert_uint_eq(raw_metric(bob, "jobs_queued"), ARRAY_LENGTH(crowd) - MOCK_LANES + 1);
    raw_let_go(crowd[0]->buffers);
    raw_wait_ok(bob, job);
    raw_buffer_check_sorted(keys);
    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++) {
        raw_let_go(crowd[i]->buffers);
        raw_close(crowd[i]);
    }
    raw_close(bob);
}
END_TEST

START_TEST(test_slow_requests_leave_a_worker_for_the_next_user)
{
    struct raw *crowd[8];

    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++) {
        crowd[i] = connect_as(ALICE);
        raw_buffer_new(crowd[i], COUNT)->keys[0] = MOCK_HOLD;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++)
        raw_send(crowd[i], RESERVE(IN_PLACE(crowd[i]->buffers->id, COUNT)));

    struct raw *bob = connect_as(BOB);

    raw_check_sorts(bob);
    raw_close(bob);
    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++)
        raw_let_go(crowd[i]->buffers);
    for (size_t i = 0; i < ARRAY_LENGTH(crowd); i++) {
        if (i % 2)
            raw_wait_ok(crowd[i], crowd[i]->last_id);
        raw_close(crowd[i]);
    }
}
END_TEST

START_TEST(test_every_user_is_listed)
{
    char subject[32];

    for (uid_t uid = ALICE; uid < ALICE + 14; uid++)
        raw_close(connect_as(uid));
    for (uid_t uid = ALICE; uid < ALICE + 14; uid++) {
        snprintf(subject, sizeof subject, "user/%u", uid);
        ck_assert_uint_eq(raw_subject_metric(root, subject, "user_uid"), uid);
    }
}
END_TEST

int main(void)
{
    if (geteuid() != 0 || seteuid(BOB) < 0 || seteuid(0) < 0)
        return HARNESS_SKIP;

    Suite *suite = suite_create("users");
    TCase *tcase = harness_case(suite, "users");

    tcase_add_checked_fixture(tcase, start, stop);
    tcase_add_test(tcase, test_the_quota_of_connections);
    tcase_add_test(tcase, test_the_quotas_of_bytes_span_connections);
    tcase_add_test(tcase, test_a_reservation_cannot_take_most_of_the_cpus_memory);
    tcase_add_test(tcase, test_a_device_buffer_is_charged_for_its_whole_block);
    tcase_add_test(tcase, test_a_buffer_is_charged_while_a_job_keeps_it);
    tcase_add_test(tcase, test_one_connection_passes_sixteen);
    tcase_add_test(tcase, test_slow_requests_leave_a_worker_for_the_next_user);
    tcase_add_test(tcase, test_every_user_is_listed);
    return harness_run(suite);
}
