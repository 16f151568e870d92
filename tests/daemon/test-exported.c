/* Exported buffers: what the daemon hands out and charges, and a real importer on Vulkan. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "daemon/util.h"
#include "tests/daemon/mock_gpu.h"
#include "tests/daemon/raw.h"
#include "tests/daemon/shared_counter.h"
#include "tests/sort/rig.h"

#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"

enum {
    ODD_BYTES = 100001
};

static sortd_error create(sortd_client *client, uint64_t size_bytes, sortd_buffer **buffer)
{
    return sortd_buffer_new(client, SORTD_BUFFER_DEVICE, size_bytes, SORTD_BUFFER_EXPORTABLE,
                            buffer);
}

START_TEST(test_what_cannot_be_shared_is_refused)
{
    struct rig rig = rig_start(STRINGS(ON_CPU), NULL);
    sortd_client *client = rig.client;
    sortd_buffer *buffer = client_buffer(client, SORTD_BUFFER_DEVICE, 1);
    sortd_export exported = {.struct_size = sizeof exported};
    sortd_semaphore *semaphore;

    assert_result(client, sortd_buffer_export(buffer, &exported), SORTD_E_INVALID);
    assert_result(client, create(client, 1, &buffer), SORTD_E_UNSUPPORTED);
    ck_assert_ptr_nonnull(strstr(sortd_message(client), "needs a GPU"));
    assert_result(client, sortd_semaphore_new(client, 0, &semaphore), SORTD_E_UNSUPPORTED);
    assert_result(
        client, sortd_buffer_new(client, SORTD_BUFFER_SHARED, 1, SORTD_BUFFER_EXPORTABLE, &buffer),
        SORTD_E_INVALID);
    rig_stop(&rig);
}
END_TEST

/* Lavapipe's descriptor is a memfd, so all that an importer could see can be read from it. */
static void check_lacks(int fd, const char *poison, size_t poison_bytes)
{
    static char all[MIB];
    ssize_t size_bytes = pread(fd, all, sizeof all, 0);

    ck_assert(size_bytes < 0 || !memmem(all, size_bytes, poison, poison_bytes));
}

START_TEST(test_an_export_is_fresh_and_stays_charged)
{
    static char poison[ODD_BYTES], bytes[ODD_BYTES];
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);
    sortd_client *client = client_connect(rig.daemon);
    sortd_buffer *buffer = client_buffer(client, SORTD_BUFFER_DEVICE, ODD_BYTES);
    sortd_export exported = {0};

    memset(poison, 0xa5, sizeof poison);
    assert_ok(client, sortd_buffer_write(buffer, 0, poison, sizeof poison));
    sortd_buffer_free(buffer);

    uint64_t allocations = client_metric(client, "allocations");

    assert_ok(client, create(client, ODD_BYTES, &buffer));
    ck_assert_uint_eq(client_metric(client, "allocations"), allocations + 1);
    assert_result(client, sortd_buffer_export(buffer, &exported), SORTD_E_INVALID);
    exported.struct_size = sizeof exported;
    assert_ok(client, sortd_buffer_export(buffer, &exported));
    ck_assert_uint_ge(exported.allocation_bytes, ODD_BYTES);
    ck_assert_int_eq(fcntl(exported.fd, F_GETFD), FD_CLOEXEC);
    assert_ok(client, sortd_buffer_read(buffer, 0, bytes, sizeof bytes));
    ck_assert(bytes[0] == 0 && memcmp(bytes, bytes + 1, sizeof bytes - 1) == 0);
    check_lacks(exported.fd, poison, 16);

    sortd_buffer_free(buffer);
    ck_assert_uint_eq(client_metric(client, "buffers"), 1); /* the library's own */
    ck_assert_uint_eq(client_metric(client, "device_buffer_bytes"), ODD_BYTES);
    sortd_client_free(client);
    while (client_metric(rig.client, "device_buffer_bytes") > 0)
        usleep(1000);

    /* The importer can still reach that memory, so nobody else may ever get it. */
    for (int i = 0; i < 3; i++) {
        buffer = client_buffer(rig.client, SORTD_BUFFER_DEVICE, ODD_BYTES);
        assert_ok(rig.client, sortd_buffer_write(buffer, 0, poison, sizeof poison));
    }
    check_lacks(exported.fd, poison, 16);
    close(exported.fd);
    rig_stop(&rig);
}
END_TEST

START_TEST(test_readers_of_an_exported_range_take_turns)
{
    struct rig rig = {.daemon = raw_start_mock(NULL)};
    sortd_client *client = rig.client = client_connect(rig.daemon);
    sortd_array shared = {.buffer = client_buffer(client, SORTD_BUFFER_SHARED, 12)};
    _Atomic uint32_t *words = sortd_buffer_data(shared.buffer);
    sortd_job holder = {sizeof holder, SORTD_U32, 1, .keys = shared};
    sortd_request *held, *same, *apart;

    assert_ok(client, create(client, 8, &holder.indirect_count.buffer));
    words[0] = MOCK_HOLD;
    assert_ok(client, sortd_submit(client, &holder, &held));

    sortd_array source = holder.indirect_count;

    shared.offset_bytes = 4;
    assert_ok(client, sortd_submit_copy(client, &shared, &source, 4, &same));
    shared.offset_bytes = 8;
    source.offset_bytes = 4;
    assert_ok(client, sortd_submit_copy(client, &shared, &source, 4, &apart));
    assert_ok(client, sortd_request_wait(apart, SORTD_FOREVER, NULL));
    assert_result(client, sortd_request_wait(same, 20, NULL), SORTD_E_TIMEOUT);
    words[0] = 0;
    assert_ok(client, sortd_request_wait(same, SORTD_FOREVER, NULL));
    rig_stop(&rig);
}
END_TEST

START_TEST(test_exports_have_a_quota)
{
    const struct rlimit few = {64, 64};

    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &few), 0);
    struct rig rig = {.daemon = raw_start_mock(NULL)};
    sortd_client *client = rig.client = client_connect(rig.daemon);
    sortd_semaphore *semaphore;
    sortd_buffer *buffer;

    assert_ok(client, sortd_semaphore_new(client, 0, &semaphore));
    for (uint64_t left = client_metric(client, "exports_limit") - 1; left > 0; left--) {
        assert_ok(client, create(client, 1, &buffer));
        sortd_buffer_free(buffer);
    }
    assert_result(client, create(client, 1, &buffer), SORTD_E_LIMIT);
    assert_result(client, sortd_semaphore_new(client, 0, &semaphore), SORTD_E_LIMIT);
    sortd_semaphore_free(semaphore);
    assert_ok(client, create(client, 1, &buffer));
    rig_stop(&rig);
}
END_TEST

/* Replies queue up in the daemon once the socket is full, but only one with a descriptor does. */
START_TEST(test_unread_descriptors_do_not_pile_up)
{
    struct process *sortd = raw_start_mock(NULL);
    struct raw *raw = raw_connect(sortd->socket_path);
    struct raw *observer = raw_connect(sortd->socket_path);
    unsigned descriptor_count = harness_descriptors(sortd->pid);
    struct packet packet;
    uint64_t fd_count = 0;

    for (int i = 0; i < 500; i++)
        raw_send(raw, GET_STATUS());
    for (int i = 0; i < 10; i++)
        raw_send(raw, REQUEST(CREATE_SEMAPHORE, CreateSemaphore, create_semaphore, .device = NULL));
    raw_await_metric(observer, "semaphores", 1);
    ck_assert_uint_le(harness_descriptors(sortd->pid), descriptor_count + 1);

    while (fd_count < 10) {
        ck_assert_int_eq(packet_receive(raw->fd, 0, &packet), 0);
        fd_count += packet.fd_count;
        packet_close_fds(&packet);
    }
    while (harness_descriptors(sortd->pid) > descriptor_count)
        usleep(1000);
    raw_close(observer);
    raw_close(raw);
    harness_stop(sortd);
}
END_TEST

/* The validation layer speaks on standard output, so any complaint spoils the example's line. */
START_TEST(test_the_vulkan_example)
{
    char output[2000] = "";

    /* Layer 1.3.239 takes an exported semaphore's first value for a signal that is pending. */
    setenv("VK_LAYER_MESSAGE_ID_FILTER", "VUID-VkSemaphoreSignalInfo-value-03259", true);
    setenv("VK_INSTANCE_LAYERS", _i ? VALIDATION_LAYER ":" TIMELINE_LAYER : VALIDATION_LAYER, true);
    setenv("LSAN_OPTIONS", "detect_leaks=0", true); /* the layer itself leaks */
    struct rig rig = rig_start(STRINGS(ON_TINY_GPU), NULL);
    sortd_semaphore *semaphore;
    sortd_error sharing = sortd_semaphore_new(rig.client, 0, &semaphore);

    ck_assert(sharing == SORTD_OK || (!_i && sharing == SORTD_E_UNSUPPORTED));
    setenv("SORTD_SOCKET", rig.daemon->socket_path, true);
    FILE *example = popen("\"$VULKAN_EXAMPLE\" 2>&1", "re"); /* NOLINT(cert-env33-c) */
    ck_assert(example && fread(output, 1, sizeof output - 1, example) > 0);
    ck_assert_str_eq(output, sharing ? "sorted 4 frames, without semaphores\n"
                                     : "sorted 4 frames, with semaphores\n");
    ck_assert_int_eq(pclose(example), 0);
    ck_assert_uint_eq(client_metric(rig.client, "plan_misses"), 0);
    rig_stop(&rig);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("exported buffers");
    TCase *tcase = harness_case(suite, "exports");

    tcase_add_test(tcase, test_what_cannot_be_shared_is_refused);
    tcase_add_test(tcase, test_an_export_is_fresh_and_stays_charged);
    tcase_add_test(tcase, test_readers_of_an_exported_range_take_turns);
    tcase_add_test(tcase, test_exports_have_a_quota);
    tcase_add_test(tcase, test_unread_descriptors_do_not_pile_up);
    tcase_add_loop_test(rig_case(suite, "example"), test_the_vulkan_example, 0, 2);
    return harness_run(suite);
}
