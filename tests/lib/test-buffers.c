/* Buffers, and the streams that fill and drain them. Loop tests run once for each kind. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/lib/fixture.h"

#define KIND_END (SORTD_BUFFER_DEVICE + 1)

START_TEST(test_new_buffers_are_zeroed)
{
    const uint64_t sizes[] = {0, 1, 4097, 3 * MIB, 3 * MIB};
    char *bytes = malloc(3 * MIB), *zeros = calloc(3, MIB);

    for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
        sortd_buffer *buffer = client_buffer(client, _i, sizes[i]);

        ck_assert_uint_eq(sortd_buffer_size(buffer), sizes[i]);
        ck_assert((sortd_buffer_data(buffer) != NULL) == (_i == SORTD_BUFFER_SHARED));
        ck_assert_uint_eq((uintptr_t)sortd_buffer_data(buffer) % getpagesize(), 0);
        assert_ok(client, sortd_buffer_read(buffer, 0, bytes, sizes[i]));
        ck_assert_int_eq(memcmp(bytes, zeros, sizes[i]), 0);
        assert_ok(client, sortd_buffer_write(buffer, 0, memset(bytes, 1, 3 * MIB), sizes[i]));
        sortd_buffer_free(buffer);
    }
    free(bytes);
    free(zeros);
}
END_TEST

START_TEST(test_shared_buffers_are_populated)
{
    unsigned char resident[64];
    size_t size_bytes = sizeof resident * getpagesize();
    sortd_buffer *buffer = client_buffer(client, SORTD_BUFFER_SHARED, size_bytes);

    ck_assert_int_eq(mincore(sortd_buffer_data(buffer), size_bytes, resident), 0);
    for (size_t i = 0; i < sizeof resident; i++)
        ck_assert(resident[i] & 1);
}
END_TEST

START_TEST(test_refusals)
{
    sortd_buffer *buffer = NULL;
    char byte = 0;

    assert_fails(sortd_buffer_new(client, _i, 8, 4, &buffer), SORTD_E_UNSUPPORTED, "0x4");
    assert_result(client, sortd_buffer_new(client, 9, 8, 0, &buffer), SORTD_E_UNSUPPORTED);
    assert_result(client, sortd_buffer_new(client, _i, GIB << 20, 0, &buffer), SORTD_E_NO_MEMORY);
    assert_result(client, sortd_buffer_new(client, _i, UINT64_MAX, 0, &buffer), SORTD_E_NO_MEMORY);
    ck_assert_ptr_null(buffer);

    buffer = client_buffer(client, _i, 8);
    assert_fails(sortd_buffer_write(buffer, 8, &byte, 1), SORTD_E_INVALID, "do not fit");
    assert_result(client, sortd_buffer_read(buffer, 9, &byte, 0), SORTD_E_INVALID);
    assert_result(client, sortd_buffer_read(buffer, 2, &byte, UINT64_MAX), SORTD_E_INVALID);
    assert_result(client, sortd_buffer_fill(buffer, 0, 8, 2, NULL, NULL), SORTD_E_UNSUPPORTED);
}
END_TEST

START_TEST(test_a_file_size_limit_raises_no_signal)
{
    struct rlimit limit = {MIB, MIB};
    sortd_buffer *buffer;

    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_fails(sortd_buffer_new(client, SORTD_BUFFER_SHARED, MIB + 1, 0, &buffer), SORTD_E_LIMIT,
                 "ulimit -f");
}
END_TEST

START_TEST(test_a_callers_memfd)
{
    int memfd = memfd_create("keys", MFD_ALLOW_SEALING);
    uint32_t keys[] = {3, 1, 2, 0};
    sortd_buffer *buffer;

    ck_assert_int_eq(write(memfd, keys, sizeof keys), sizeof keys);
    assert_fails(sortd_buffer_from_memfd(client, memfd, 12, 0, &buffer), SORTD_E_INVALID,
                 "F_SEAL_SHRINK");
    assert_result(client, sortd_buffer_from_memfd(client, -1, 12, 0, &buffer), SORTD_E_INVALID);
    ck_assert_int_eq(fcntl(memfd, F_ADD_SEALS, F_SEAL_SHRINK), 0);
    assert_fails(sortd_buffer_from_memfd(client, memfd, 17, 0, &buffer), SORTD_E_INVALID,
                 "16 bytes");

    assert_fails(sortd_buffer_from_memfd(client, memfd, 12, 2, &buffer), SORTD_E_UNSUPPORTED,
                 "flags");
    assert_ok(client, sortd_buffer_from_memfd(client, memfd, 12, 0, &buffer));
    sortd_job job = {sizeof job, SORTD_U32, 3, .keys.buffer = buffer};
    assert_ok(client, sortd_run(client, &job, NULL));
    sortd_buffer_free(buffer);
    ck_assert_int_eq(pread(memfd, keys, sizeof keys, 0), sizeof keys);
    ck_assert(keys[0] == 1 && keys[1] == 2 && keys[2] == 3 && keys[3] == 0);
    close(memfd);
}
END_TEST

/* Sizes around a piece, a batch and a whole ring, with and without copy threads. */
START_TEST(test_round_trips)
{
    const uint64_t sizes[] = {1, 256 * KIB + 1, 2 * MIB, 8 * MIB - 1, 8 * MIB + 1, 35 * MIB + 5};
    const unsigned threads[] = {0, 3, 1000};
    sortd_buffer *buffer = client_buffer(client, _i, 36 * MIB);
    char *in = (char *)keys_new(5 * MIB, 1), *out = malloc(36 * MIB);

    for (size_t i = 0; i < ARRAY_LENGTH(sizes) * ARRAY_LENGTH(threads); i++) {
        uint64_t size_bytes = sizes[i / ARRAY_LENGTH(threads)];

        sortd_client_set_copy_threads(client, threads[i % ARRAY_LENGTH(threads)]);
        assert_ok(client, sortd_buffer_write(buffer, 3, in + i, size_bytes));
        assert_ok(client, sortd_buffer_read(buffer, 2, out, size_bytes + 2));
        ck_assert_int_eq(memcmp(out + 1, in + i, size_bytes), 0);
        ck_assert(out[0] == 0 && out[size_bytes + 1] == 0);
    }
    free(in);
    free(out);
}
END_TEST

START_TEST(test_a_read_follows_earlier_requests)
{
    sortd_buffer *buffer = client_buffer(client, _i, 8 * MIB);
    sortd_job job = {sizeof job, SORTD_U64, MIB, .keys.buffer = buffer};
    uint64_t *keys = keys_new(MIB, 1);
    sortd_request *request;

    assert_ok(client, sortd_buffer_write(buffer, 0, keys, 8 * MIB));
    assert_ok(client, sortd_submit(client, &job, &request));
    sortd_request_free(request);
    assert_ok(client, sortd_buffer_read(buffer, 0, keys, 8 * MIB));
    assert_sorted(keys, MIB, 1);
    free(keys);
}
END_TEST

struct witness {
    pthread_t caller;
    uint64_t size_bytes;
    uint64_t failing_position;
    _Atomic uint64_t seen_bytes;
    atomic_bool disorderly; /* out of order, or on another thread */
    atomic_bool ragged;
};

static int witness_piece(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    struct witness *witness = context;

    (void)piece;
    if (atomic_fetch_add(&witness->seen_bytes, size_bytes) != position_bytes ||
        !pthread_equal(pthread_self(), witness->caller))
        witness->disorderly = true;
    if (size_bytes % 4096 != 0 && position_bytes + size_bytes != witness->size_bytes)
        witness->ragged = true;
    return position_bytes >= witness->failing_position ? ENOSPC : 0;
}

START_TEST(test_pieces)
{
    const uint64_t size_bytes = 21 * MIB + 7;
    sortd_buffer *buffer = client_buffer(client, _i, size_bytes + 1);

    sortd_client_set_copy_threads(client, 4);
    for (unsigned variant = 0; variant < 8; variant++) {
        uint32_t flags = variant & 1 ? SORTD_STREAM_ANY_ORDER : 0;
        bool fails = variant & 2;
        struct witness witness = {pthread_self(), size_bytes,
                                  .failing_position = fails ? 11 * MIB : UINT64_MAX};
        sortd_error error = (variant & 4 ? sortd_buffer_fill : sortd_buffer_drain)(
            buffer, 1, size_bytes, flags, witness_piece, &witness);

        ck_assert(!witness.ragged && (flags || !witness.disorderly));
        ck_assert_int_eq(error, fails ? SORTD_E_FAILED : SORTD_OK);
        ck_assert((witness.seen_bytes == size_bytes) != fails);
        if (fails)
            assert_says(strerror(ENOSPC));
    }
}
END_TEST

static int kill_part_way(void *context, void *piece, uint64_t position_bytes, size_t size_bytes)
{
    (void)context, (void)piece, (void)size_bytes;
    if (position_bytes == 4 * MIB)
        server_kill();
    return 0;
}

START_TEST(test_the_daemon_dies_during_a_stream)
{
    sortd_buffer *buffer = client_buffer(client, SORTD_BUFFER_DEVICE, 64 * MIB);

    sortd_client_set_copy_threads(client, 3);
    assert_result(client,
                  (_i ? sortd_buffer_fill : sortd_buffer_drain)(
                      buffer, 0, 64 * MIB, SORTD_STREAM_ANY_ORDER, kill_part_way, NULL),
                  SORTD_E_DISCONNECTED);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("library buffers");
    TCase *tcase = fixture_case(suite, "buffers");

    tcase_add_loop_test(tcase, test_new_buffers_are_zeroed, SORTD_BUFFER_SHARED, KIND_END);
    tcase_add_test(tcase, test_shared_buffers_are_populated);
    tcase_add_loop_test(tcase, test_refusals, SORTD_BUFFER_SHARED, KIND_END);
    tcase_add_test(tcase, test_a_file_size_limit_raises_no_signal);
    tcase_add_test(tcase, test_a_callers_memfd);
    tcase_add_loop_test(tcase, test_round_trips, SORTD_BUFFER_SHARED, KIND_END);
    tcase_add_loop_test(tcase, test_a_read_follows_earlier_requests, SORTD_BUFFER_SHARED, KIND_END);
    tcase_add_loop_test(tcase, test_pieces, SORTD_BUFFER_SHARED, KIND_END);
    tcase_add_loop_test(tcase, test_the_daemon_dies_during_a_stream, 0, 2);
    return harness_run(suite);
}
