/* The Nth call fails, for every N, in faulty-sortd. A client gets a right result or an error. */
#include "tests/daemon/faults.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "daemon/util.h"
#include "tests/daemon/shared_counter.h"
#include "tests/sort/rig.h"

enum {
    FEW = 100,   /* keys that one kernel sorts */
    MANY = 3000, /* and that take the tiny tuning several passes and slices */
    MAX_REPEATS = 4,
    FIRST_LANE_CALLS = 24,
};

static const struct {
    const char *const *arguments;
    unsigned kinds;
} setups[] = {
    {STRINGS(ON_CPU), FAULT_SYSTEM},
    {STRINGS(ON_TINY_GPU), FAULT_SYSTEM | FAULT_VULKAN},
    {STRINGS(ON_TINY_GPU, TUNE("import=0"), TUNE("slice_bytes=4096")), FAULT_SYSTEM | FAULT_VULKAN},
};

static struct faults *faults;
static int faults_fd;

static void open_faults(void)
{
    const char *program = getenv("FAULTY_SORTD");
    char path[64];

    faults_fd = memfd_create("faults", MFD_CLOEXEC);
    ck_assert(program && ftruncate(faults_fd, sizeof *faults) == 0);
    faults = mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED, faults_fd, 0);
    ck_assert_ptr_ne(faults, MAP_FAILED);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), faults_fd);
    setenv("SORTD_FAULTS", path, true);
    setenv("SORTD", program, true);
}

static void close_faults(void)
{
    close(faults_fd);
}

static void arm(unsigned kinds, int64_t nth)
{
    faults->countdown = nth;
    faults->kinds = kinds;
}

/* Returns whether the fault struck. */
static bool disarm(void)
{
    faults->kinds = 0;
    return faults->countdown <= 0;
}

static void check_keys(const uint32_t *keys, uint32_t count, bool sorted)
{
    for (uint32_t i = 0; i < count; i++)
        if (keys[i] != (sorted ? i + 1 : count - i))
            ck_abort_msg("key %u of %u is %u", i, count, keys[i]);
}

static sortd_error sort_in(sortd_client *client, sortd_buffer_kind kind, uint32_t count)
{
    uint32_t keys[MANY];
    uint64_t size_bytes = count * sizeof *keys;
    sortd_job job = {sizeof job, SORTD_U32, .count = count};

    for (uint32_t i = 0; i < count; i++)
        keys[i] = count - i;

    sortd_error error = sortd_buffer_new(client, kind, size_bytes, 0, &job.keys.buffer);
    if (!error)
        error = sortd_buffer_write(job.keys.buffer, 0, keys, size_bytes);
    if (error)
        return error;

    sortd_error verdict = sortd_run(client, &job, NULL);

    error = sortd_buffer_read(job.keys.buffer, 0, keys, size_bytes);
    if (!error && verdict < SORTD_E_DEVICE_LOST)
        check_keys(keys, count, verdict == SORTD_OK);
    sortd_buffer_free(job.keys.buffer);
    return verdict ? verdict : error;
}

/* One client's whole life, up to its first error. */
static sortd_error visit(const struct process *sortd, uint32_t count)
{
    sortd_client *client = sortd_client_new();
    sortd_status *status = NULL;
    sortd_error error = sortd_connect(client, sortd->socket_path);

    if (!error)
        error = sort_in(client, SORTD_BUFFER_SHARED, count);
    if (!error)
        error = sort_in(client, SORTD_BUFFER_DEVICE, FEW);
    if (!error)
        error = sortd_status_new(client, &status);
    sortd_status_free(status);
    sortd_client_free(client);
    return error;
}

static sortd_error visit_to_sort(const struct process *sortd)
{
    return visit(sortd, MANY);
}

/* Keys that the daemon encodes on the host: as a column, and then as small keys. */
static sortd_error sort_encoded(sortd_client *client)
{
    uint16_t keys[FEW];
    uint32_t order[FEW];
    sortd_column column = {sizeof column, SORTD_COLUMN_NUMBERS, .key_type = SORTD_U16};
    sortd_job job = {
        sizeof job,         .count = FEW,     .indices_out.memory = order, .index_size_bytes = 4,
        .columns = &column, .column_count = 1};

    for (uint32_t i = 0; i < FEW; i++)
        keys[i] = (uint16_t)(FEW - i);

    sortd_error error =
        sortd_buffer_new(client, SORTD_BUFFER_DEVICE, sizeof keys, 0, &column.data.buffer);
    if (!error)
        error = sortd_buffer_write(column.data.buffer, 0, keys, sizeof keys);
    if (!error)
        error = sortd_run(client, &job, NULL);
    if (!error)
        error = sortd_sort(client, SORTD_U16, keys, FEW);
    for (uint32_t i = 0; i < FEW && !error; i++)
        if (order[i] != FEW - 1 - i || keys[i] != i + 1)
            ck_abort_msg("row %u is %u, and its key %u", i, order[i], keys[i]);
    return error;
}

static sortd_error visit_to_encode(const struct process *sortd)
{
    sortd_client *client = sortd_client_new();
    sortd_error error = sortd_connect(client, sortd->socket_path);

    if (!error)
        error = sort_encoded(client);
    sortd_client_free(client);
    return error;
}

static sortd_error share_semaphore(sortd_client *client, sortd_point *point,
                                   struct shared_counter **counter)
{
    sortd_export exported = {.struct_size = sizeof exported};
    sortd_error error = sortd_semaphore_new(client, 0, &point->semaphore);

    if (error)
        return error;
    assert_ok(client, sortd_semaphore_export(point->semaphore, &exported));
    *counter = shared_counter_map(exported.fd);
    close(exported.fd);
    point->value = 1;
    return SORTD_OK;
}

/* Unless the fault strikes the signal itself or the connection, the signal must come. */
static sortd_error run_between_semaphores(sortd_client *client, sortd_job *job)
{
    struct shared_counter *in = NULL, *out = NULL;
    sortd_request *request;
    sortd_error error = share_semaphore(client, &job->wait, &in);

    if (!error)
        error = share_semaphore(client, &job->signal, &out);
    if (!error)
        error = sortd_submit(client, job, &request);
    if (error)
        return error;

    in->value = 1;
    error = sortd_request_wait(request, SORTD_FOREVER, NULL);
    if (error != SORTD_E_DISCONNECTED && !strstr(sortd_message(client), "cannot signal"))
        while (out->value != 1)
            usleep(1000);
    return error;
}

static sortd_error visit_to_share(const struct process *sortd)
{
    sortd_client *client = sortd_client_new();
    sortd_job job = {sizeof job, SORTD_U32, .count = FEW};
    sortd_error error = sortd_connect(client, sortd->socket_path);

    if (!error)
        error = sortd_buffer_new(client, SORTD_BUFFER_DEVICE, FEW * sizeof(uint32_t),
                                 SORTD_BUFFER_EXPORTABLE, &job.keys.buffer);
    if (!error)
        error = sortd_reserve(client, &job, &job.reservation);
    if (!error)
        error = run_between_semaphores(client, &job);
    sortd_client_free(client);
    return error;
}

/* Unlike the harness, this opens no connection, which would count among the calls. */
static bool gets_ready(struct process *sortd)
{
    while (!strstr(process_log(sortd), "listening on")) {
        if (strstr(process_log(sortd), "error: "))
            return false;
        usleep(1000);
    }
    return true;
}

/* Sockets and memfds. A GPU's driver opens other descriptors as it sees fit. */
static unsigned clients_descriptors(const struct process *sortd)
{
    char pattern[32];
    glob_t found;
    unsigned count = 0;

    snprintf(pattern, sizeof pattern, "/proc/%d/fd/*", sortd->pid);
    ck_assert_int_eq(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char target[32] = "";

        if (readlink(found.gl_pathv[i], target, sizeof target - 1) > 0)
            count += strstr(target, "socket:") || strstr(target, "memfd:sortd");
    }
    globfree(&found);
    return count;
}

static void await_nothing_held(struct rig *rig, unsigned descriptor_count)
{
    static const char *const names[] = {"buffers",     "reservations",
                                        "semaphores",  "device_buffer_bytes",
                                        "jobs_queued", "jobs_running"};

    while (clients_descriptors(rig->daemon) > descriptor_count)
        usleep(1000);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        ck_assert_uint_eq(client_metric(rig->client, names[i]), 0);
}

/* What succeeds may be cached, which moves later calls up. So N stays while it finds new ones. */
static void fail_each_call(const char *const *arguments, unsigned kinds,
                           sortd_error (*visit_once)(const struct process *sortd))
{
    struct rig rig = {.daemon = process_new(arguments, NULL)};

    ck_assert(gets_ready(rig.daemon));
    rig.client = client_connect(rig.daemon);

    unsigned descriptor_count = clients_descriptors(rig.daemon);
    unsigned error_count = 0;
    unsigned repeats = 0;

    for (int64_t nth = 1;;) {
        uintptr_t site_before = faults->last_site;

        arm(kinds, nth);
        sortd_error error = visit_once(rig.daemon);
        if (!disarm()) {
            ck_assert_int_eq(error, SORTD_OK);
            break;
        }
        ck_assert_msg(!error || error == SORTD_E_NO_MEMORY || error == SORTD_E_NO_DAEMON ||
                          error > SORTD_E_DEVICE_LOST,
                      "call %jd gave %s", (intmax_t)nth, sortd_error_name(error));
        error_count += error != SORTD_OK;
        await_nothing_held(&rig, descriptor_count);
        repeats = faults->last_site == site_before ? 0 : (repeats + 1) % MAX_REPEATS;
        nth += repeats == 0;
    }
    ck_assert_uint_gt(error_count, 20);
    await_nothing_held(&rig, descriptor_count);
    rig_stop(&rig);
}

START_TEST(test_a_call_fails_while_serving)
{
    fail_each_call(setups[_i].arguments, setups[_i].kinds, visit_to_sort);
}
END_TEST

START_TEST(test_a_call_fails_while_encoding)
{
    fail_each_call(setups[_i].arguments, setups[_i].kinds, visit_to_encode);
}
END_TEST

START_TEST(test_a_call_fails_while_sharing)
{
    setenv("VK_INSTANCE_LAYERS", TIMELINE_LAYER, true);
    fail_each_call(STRINGS(ON_TINY_GPU), FAULT_SYSTEM | FAULT_VULKAN, visit_to_share);
}
END_TEST

static void check_exits_with_failure(struct process *sortd)
{
    ck_assert_msg(process_wait(sortd) == EXIT_FAILURE && process_log_is_clean(sortd) &&
                      strstr(process_log(sortd), "error: "),
                  "status %d: %.2000s", sortd->status, process_log(sortd));
    process_free(sortd);
}

/* A GPU's later calls only repeat its first lane's, and each start is slow, so they are sampled. */
START_TEST(test_a_call_fails_at_the_start)
{
    bool samples = setups[_i].kinds & FAULT_VULKAN && !getenv("SORTD_TEST_LARGE");

    for (int64_t nth = 1;; nth += samples && nth > FIRST_LANE_CALLS ? 11 : 1) {
        arm(setups[_i].kinds, nth);
        struct process *sortd = process_new(setups[_i].arguments, NULL);

        if (!gets_ready(sortd)) {
            check_exits_with_failure(sortd);
            continue;
        }

        bool struck = disarm();

        ck_assert_int_eq(visit(sortd, FEW), SORTD_OK);
        harness_stop(sortd);
        if (!struck)
            break;
    }
}
END_TEST

/* Each daemon stands for the restart of the one before, and the last sorts rightly. */
START_TEST(test_the_device_is_lost)
{
    for (int64_t nth = 1;; nth++) {
        arm(FAULT_DEVICE_LOSS, nth);
        struct process *sortd = harness_start(STRINGS(ON_TINY_GPU), NULL);
        sortd_error error = visit(sortd, FEW);

        if (!disarm()) {
            ck_assert(error == SORTD_OK && nth > 1);
            harness_stop(sortd);
            break;
        }
        ck_assert_int_eq(error, SORTD_E_DEVICE_LOST);
        check_exits_with_failure(sortd);
    }
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("faults");
    TCase *cases[] = {rig_case(suite, "serving"), rig_case(suite, "start"), rig_case(suite, "loss"),
                      rig_case(suite, "sharing"), rig_case(suite, "encoding")};

    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        tcase_add_checked_fixture(cases[i], open_faults, close_faults);
    tcase_add_loop_test(cases[0], test_a_call_fails_while_serving, 0, ARRAY_LENGTH(setups));
    tcase_add_loop_test(cases[1], test_a_call_fails_at_the_start, 0, 2);
    tcase_add_test(cases[2], test_the_device_is_lost);
    tcase_add_test(cases[3], test_a_call_fails_while_sharing);
    tcase_add_loop_test(cases[4], test_a_call_fails_while_encoding, 0, 2);
    return harness_run(suite);
}
