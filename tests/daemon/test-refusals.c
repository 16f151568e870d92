/*
 * Bad input, sent to the real daemon. After each test the client's buffer must be untouched, and
 * the daemon must sort rightly and hold no descriptor more than before.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/server/connection_limits.h"
#include "daemon/util.h"
#include "tests/daemon/raw.h"
#include "tests/support/keys.h"

enum {
    COUNT = 1024,
    BYTES = COUNT * 4,
    MINE = 1, /* the id of a connection's first buffer */
};

static struct process *sortd;
static struct raw *client;
static struct raw_buffer *buffer;
static unsigned descriptor_count;

static void start(void)
{
    sortd = harness_start(STRINGS("--backend", "cpu"), NULL);
    client = raw_connect(sortd->socket_path);
    buffer = raw_buffer_new(client, COUNT);
    ck_assert_uint_eq(buffer->id, MINE);
    raw_await_metric(client, "clients", 1);
    descriptor_count = harness_descriptors(sortd->pid);
}

static void check_unharmed(void)
{
    raw_buffer_check_untouched(buffer);
    raw_check_sorts(client);
    while (harness_descriptors(sortd->pid) > descriptor_count)
        usleep(1000);
    raw_close(client);
    harness_stop(sortd);
}

#define AT(offset) ARRAY(MINE, offset)
#define BITS(lo, hi) MESSAGE(BitRange, bit_range, .low = (lo), .high = (hi))
#define SEGMENTS(array, number) MESSAGE(Segments, segments, .offsets = (array), .count = (number))
#define TOP(number) MESSAGE(Top, top, .count = (number))
#define U32(...) SORT(.key_type = TYPE(U32), __VA_ARGS__)
#define U32_OF_16(...) U32(.count = 16, .keys = AT(0), __VA_ARGS__)
#define PAIRS(size, in, out) \
    U32_OF_16(.keys_out = AT(0), .value_size_bytes = (size), .values = (in), .values_out = (out))
#define COLUMN(KIND, ...) \
    MESSAGE(Column, column, .kind = SORTD__WIRE__COLUMN_KIND__COLUMN_KIND_##KIND, __VA_ARGS__)
#define NUMBERS(...) COLUMN(NUMBERS, .key_type = TYPE(U16), __VA_ARGS__)
#define STRINGS_AT(offset, ...) COLUMN(STRINGS, .offsets = AT(offset), .data = AT(0), __VA_ARGS__)
#define TABLE_OF_16(column, ...)                                                      \
    SORT(.count = 16, .index_size_bytes = 4, .indices_out = AT(1024), .n_columns = 1, \
         .columns = (Sortd__Wire__Column *[]){column}, __VA_ARGS__)

static const struct {
    Sortd__Wire__Request *request;
    const char *words;
} invalid[] = {
    {SORT_IN(MINE, COUNT + 1), "keys: 4100 bytes at offset 0 run past the end"},
    {U32_OF_16(.keys_out = AT(BYTES - 60)), "keys_out: 64 bytes at offset 4036 run past"},
    {U32(.keys = AT(BYTES + 4), .keys_out = AT(0)), "keys: 0 bytes at offset 4100 run past"},
    {PAIRS(8, AT(BYTES - 64), AT(64)), "values: 128 bytes"},
    {U32_OF_16(.index_size_bytes = 8, .indices_out = AT(BYTES - 64)), "indices_out: 128 bytes"},
    {COPY(AT(0), AT(BYTES - 1), 2), "target: 2 bytes"},

    {SORT_IN(MINE, UINT64_MAX), "overflow"},
    {SORT_IN(MINE, (UINT64_C(1) << 62) + 1), "overflow"},
    {U32_OF_16(.keys_out = AT(UINT64_MAX - 3)), "overflow"},
    {COPY(AT(8), AT(16), UINT64_MAX - 4), "overflow"},

    {U32(.count = 1, .keys = AT(2), .keys_out = AT(8)), "keys: offset 2 is not aligned"},
    {SORT(.key_type = TYPE(F64), .keys = AT(0), .keys_out = AT(4)), "keys_out: offset 4 is not"},
    {PAIRS(8, AT(68), AT(68)), "values: offset 68 is not aligned"},

    {U32_OF_16(.keys_out = AT(60)), "keys_out partly overlaps keys"},
    {PAIRS(4, AT(128), AT(68)), "values_out partly overlaps values"},
    {PAIRS(4, AT(0), AT(0)), "keys_out overlaps values"},
    {PAIRS(4, AT(128), AT(60)), "keys_out overlaps values_out"},
    {U32_OF_16(.index_size_bytes = 4, .indices_out = AT(0)), "indices_out overlaps keys"},
    {COPY(AT(0), AT(0), 1), "target overlaps source"},
    {COPY(AT(9), AT(0), 10), "target overlaps source"},

    {SORT(.keys = AT(0), .keys_out = AT(0)), "key_type is missing"},
    {U32(.keys_out = AT(0)), "keys is missing"},
    {U32_OF_16(), "no output"},
    {PAIRS(4, AT(64), NULL), "together"},
    {PAIRS(4, NULL, AT(64)), "together"},
    {PAIRS(0, AT(64), AT(64)), "value_size_bytes must be 4 or 8, not 0"},
    {PAIRS(16, AT(64), AT(64)), "value_size_bytes must be 4 or 8, not 16"},
    {PAIRS(4, NULL, NULL), "values is missing"},
    {U32_OF_16(.indices_out = AT(64)), "index_size_bytes must be 4 or 8"},
    {SORT_IN(MINE, 1, .index_size_bytes = 4), "indices_out is missing"},
    {U32_OF_16(.values = AT(64), .values_out = AT(64), .indices_out = AT(128)), "not both"},
    {U32(.count = 4 * GIB + 1, .keys = AT(0), .index_size_bytes = 4, .indices_out = AT(0)),
     "do not fit in 4-byte indices"},
    {COPY(AT(0), NULL, 1), "both source and target"},

    {SORT_IN(MINE, 1, .segments = SEGMENTS(NULL, 1)), "no offsets"},
    {SORT_IN(MINE, 1, .segments = SEGMENTS(AT(12), 1)), "segments: offset 12 is not aligned"},
    {SORT_IN(MINE, 1, .segments = SEGMENTS(AT(BYTES - 8), 1)), "segments: 16 bytes"},
    {SORT_IN(MINE, 1, .segments = SEGMENTS(AT(8), UINT64_MAX)), "overflows"},
    {SORT_IN(MINE, 1, .segments = SEGMENTS(AT(0), 0)), "keys_out overlaps segments"},
    {U32_OF_16(.keys_out = AT(BYTES - 20), .segments = SEGMENTS(AT(64), 2), .top = TOP(3)),
     "keys_out: 24 bytes"},
    {SORT_IN(MINE, 1, .segments = SEGMENTS(AT(8), 1), .indirect_count = AT(4)), "or indirect"},
    {U32_OF_16(.keys_out = AT(BYTES - 8), .top = TOP(3)), "keys_out: 12 bytes"},
    {U32_OF_16(.keys_out = AT(4), .top = TOP(1)), "keys_out partly overlaps keys"},
    {SORT_IN(MINE, 1, .indirect_count = AT(6)), "indirect_count: offset 6 is not aligned"},
    {SORT_IN(MINE, 1, .indirect_count = AT(BYTES)), "indirect_count: 4 bytes"},
    {SORT_IN(MINE, 2, .indirect_count = AT(4)), "keys_out overlaps indirect_count"},

    {TABLE_OF_16(COLUMN(UNSET, .data = AT(0))), "columns[0] needs a kind"},
    {TABLE_OF_16(NUMBERS()), "columns[0] needs data"},
    {TABLE_OF_16(COLUMN(NUMBERS, .data = AT(0))), "needs key_type"},
    {TABLE_OF_16(NUMBERS(.data = AT(1))), "columns[0].data: offset 1 is not aligned"},
    {TABLE_OF_16(NUMBERS(.data = AT(BYTES - 30))), "columns[0].data: 32 bytes"},
    {TABLE_OF_16(NUMBERS(.data = AT(1000))), "indices_out overlaps columns[0].data"},
    {TABLE_OF_16(NUMBERS(.data = AT(0), .ends = AT(0))), "takes no ends"},
    {TABLE_OF_16(NUMBERS(.data = AT(0), .validity = AT(BYTES - 2), .validity_offset_bits = 1)),
     "columns[0].validity: 3 bytes"},
    {TABLE_OF_16(NUMBERS(.data = AT(0), .validity = AT(0), .validity_offset_bits = UINT64_MAX)),
     "overflows"},
    {TABLE_OF_16(COLUMN(FIXED_STRINGS, .data = AT(0), .width_bytes = UINT32_MAX)), "run past"},
    {TABLE_OF_16(STRINGS_AT(0, .offset_size_bytes = 2)), "must be 4 or 8, not 2"},
    {TABLE_OF_16(STRINGS_AT(BYTES - 64, .offset_size_bytes = 4)), "columns[0].offsets: 68 bytes"},
    {TABLE_OF_16(STRINGS_AT(0, .offset_size_bytes = 8, .ends = AT(4))), "ends: offset 4 is not"},
    {TABLE_OF_16(STRINGS_AT(0, .offset_size_bytes = 4, .data_size_bytes = BYTES + 1)), "run past"},
    {TABLE_OF_16(NUMBERS(.data = AT(0)), .keys_out = AT(64)), "takes no keys"},
    {TABLE_OF_16(NUMBERS(.data = AT(0)), .descending = true), "each column has its own"},
    {TABLE_OF_16(NUMBERS(.data = AT(0)), .indirect_count = AT(64)), "takes no indirect_count"},
    {SORT_IN(MINE, 1, .indices_in_segment = true), "needs segments and indices_out"},

    {SORT_IN(MINE, COUNT, .bits = BITS(0, 0)), "bit range 0:0"},
    {SORT_IN(MINE, COUNT, .bits = BITS(9, 8)), "bit range 9:8"},
    {SORT_IN(MINE, COUNT, .bits = BITS(0, 33)), "bit range 0:33"},
    {SORT(.key_type = TYPE(I32), .keys = AT(0), .keys_out = AT(0), .bits = BITS(0, 32)),
     "unsigned"},

    {SORT_IN(0, 1), "no buffer 0"},
    {SORT_IN(77, 1), "no buffer 77"},
    {RELEASE(77), "no buffer, reservation or semaphore 77"},
    {SORT_IN(MINE, 1, .reservation_id = MINE), "no reservation 1"},
    {SORT_IN(MINE, 1, .wait = POINT(MINE, 1)), "wait: this connection has no semaphore 1"},
    {SORT_IN(MINE, 1, .signal = POINT(0, 1)), "signal: this connection has no semaphore 0"},
    {RESERVE(NULL), "largest is missing"},
    {RESERVE(IN_PLACE(MINE, COUNT + 1)), "run past the end"},
    {RESERVE(IN_PLACE(MINE, 1, .wait = POINT(1, 1))), "takes no"},
    {CREATE(0), "at least one byte"},
    {REGISTER(BYTES), "exactly one descriptor"},
    {HELLO(1), "already"},
    {CANCEL(0), "request_id"},
    {REQUEST(GET_STATUS, GetStatus, get_status, .cursor = 5), "cursor"},
    {MESSAGE(Request, request, .id = 0), "asks for nothing"},
};

START_TEST(test_invalid_requests)
{
    for (size_t i = 0; i < ARRAY_LENGTH(invalid); i++)
        raw_refused(client, invalid[i].request, CODE(INVALID), invalid[i].words);
    ck_assert_uint_eq(raw_metric(client, "requests_refused"), ARRAY_LENGTH(invalid));
    ck_assert_uint_eq(raw_metric(client, "jobs_completed"), 0);
}
END_TEST

START_TEST(test_the_edges_of_validity)
{
    struct raw_buffer *other = raw_buffer_new(client, COUNT);
    uint64_t id = other->id;

    raw_call(client, U32(.keys = AT(BYTES), .keys_out = AT(BYTES)));
    raw_call(client, COPY(AT(1), AT(1), 0));
    raw_call(client, COPY(AT(1), ARRAY(id, 1), BYTES - 1));

    /* Inputs may overlap, and outputs may touch. */
    raw_call(client, U32(.count = COUNT / 2, .keys = AT(BYTES / 2), .keys_out = ARRAY(id, 0),
                         .value_size_bytes = 4, .values = AT(BYTES / 2 - 4),
                         .values_out = ARRAY(id, BYTES / 2), .bits = BITS(0, 32)));
    for (uint32_t i = 0; i < COUNT / 2; i++)
        ck_assert(other->keys[i] == i + 1 && other->keys[COUNT / 2 + i] == i + 2);
}
END_TEST

START_TEST(test_unknown_options)
{
    Sortd__Wire__Request *request = SORT_IN(MINE, COUNT, .bits = BITS(0, 8));
    ProtobufCMessageUnknownField unknown = {99, PROTOBUF_C_WIRE_TYPE_VARINT, 1, (uint8_t[]){1}};
    ProtobufCMessage *messages[] = {&request->base, &request->sort->base,
                                    &request->sort->keys_out->base, &request->sort->bits->base};

    for (size_t i = 0; i < ARRAY_LENGTH(messages); i++) {
        messages[i]->unknown_fields = &unknown;
        messages[i]->n_unknown_fields = 1;
        raw_refused(client, request, CODE(UNSUPPORTED), "field 99");
        messages[i]->n_unknown_fields = 0;
    }
    raw_refused(client, SORT_IN(MINE, COUNT, .algorithm = 42), CODE(UNSUPPORTED), "algorithm 42");
    raw_refused(client, SORT(.key_type = -1), CODE(UNSUPPORTED), "key_type -1");
    raw_refused(client, SORT_IN(MINE, COUNT, .algorithm = ALGORITHM(HYBRID)), CODE(UNSUPPORTED),
                "hybrid needs a GPU");
}
END_TEST

START_TEST(test_deep_nesting)
{
    uint8_t bytes[PACKET_MAX_BYTES];
    uint8_t *start = bytes + sizeof bytes;

    /* Field 6 within field 6, and so on: a Sort, its keys, and then nothing known. */
    while (start - bytes >= 5) {
        size_t length = (size_t)(bytes + sizeof bytes - start);

        *--start = (uint8_t)(length >> 7);
        *--start = (uint8_t)(length | 0x80);
        *--start = 6 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    }
    *--start = (uint8_t)++client->last_id;
    *--start = 1 << 3 | PROTOBUF_C_WIRE_TYPE_VARINT;
    ck_assert(!packet_send_bytes(client->fd, start, bytes + sizeof bytes - start, PACKET_NO_FD, 0));
    raw_wait_error(client, client->last_id, CODE(UNSUPPORTED), "field 6 of Array");
}
END_TEST

static void refuse_descriptor(int fd, uint64_t size_bytes, Sortd__Wire__ErrorCode code,
                              const char *words)
{
    ck_assert_int_ge(fd, 0);
    raw_wait_error(client, raw_send_fd(client, REGISTER(size_bytes), fd), code, words);
    close(fd);
}

START_TEST(test_bad_descriptors)
{
    const uint64_t vast = UINT64_C(1) << 46;
    int huge = memfd_create("huge", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_HUGETLB);

    refuse_descriptor(raw_memfd(BYTES, F_SEAL_GROW), BYTES, CODE(INVALID), "F_SEAL_SHRINK");
    refuse_descriptor(raw_memfd(BYTES, F_SEAL_SHRINK), BYTES + 1, CODE(INVALID), "has 4096 bytes");
    refuse_descriptor(raw_memfd(BYTES, F_SEAL_SHRINK), UINT64_MAX, CODE(INVALID), "has 4096 bytes");
    refuse_descriptor(raw_memfd(BYTES, F_SEAL_SHRINK), 0, CODE(INVALID), "at least one byte");
    refuse_descriptor(raw_memfd(BYTES, F_SEAL_SHRINK | F_SEAL_WRITE), BYTES, CODE(INVALID),
                      "sealed against writing");
    refuse_descriptor(raw_memfd(vast, F_SEAL_SHRINK), vast, CODE(LIMIT), "bytes of shared memory");
    refuse_descriptor(socket(AF_UNIX, SOCK_DGRAM, 0), BYTES, CODE(INVALID), "not a memfd");
    refuse_descriptor(open(sortd->log_path, O_RDWR), 1, CODE(INVALID), "memfd");
    if (huge >= 0) {
        ck_assert_int_eq(fcntl(huge, F_ADD_SEALS, F_SEAL_SHRINK), 0);
        refuse_descriptor(huge, BYTES, CODE(INVALID), "MFD_HUGETLB");
    }
    ck_assert_uint_eq(raw_metric(client, "buffers"), 1);
}
END_TEST

static uint64_t send_with_copies(Sortd__Wire__Request *request, int fd, size_t copies)
{
    uint8_t bytes[PACKET_MAX_BYTES];
    struct cmsghdr *control = calloc(1, CMSG_SPACE(copies * sizeof fd));

    request->id = ++client->last_id;
    struct iovec vector = {bytes, sortd__wire__request__pack(request, bytes)};
    struct msghdr message = {.msg_iov = &vector, .msg_iovlen = 1, .msg_control = control};

    ck_assert_ptr_nonnull(control);
    message.msg_controllen = CMSG_SPACE(copies * sizeof fd);
    control->cmsg_len = CMSG_LEN(copies * sizeof fd);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    for (size_t i = 0; i < copies; i++)
        memcpy(CMSG_DATA(control) + i * sizeof fd, &fd, sizeof fd);
    ck_assert_int_gt(sendmsg(client->fd, &message, 0), 0);
    free(control);
    return request->id;
}

START_TEST(test_stray_descriptors)
{
    int memfd = raw_memfd(BYTES, F_SEAL_SHRINK);

    raw_wait_error(client, send_with_copies(SORT_IN(MINE, COUNT), memfd, 1), CODE(INVALID),
                   "no descriptor");
    raw_wait_error(client, send_with_copies(REGISTER(BYTES), memfd, 2), CODE(INVALID), "one");
    raw_wait_error(client, send_with_copies(REGISTER(BYTES), memfd, 200), CODE(INVALID), "one");
    close(memfd);
}
END_TEST

START_TEST(test_one_memfd_registered_twice)
{
    int memfd = raw_memfd(BYTES, F_SEAL_SHRINK);
    struct raw_buffer *first = raw_buffer_from_memfd(client, memfd, COUNT);
    struct raw_buffer *second = raw_buffer_from_memfd(client, memfd, COUNT);

    close(memfd);
    raw_refused(client, COPY(ARRAY(first->id, 0), ARRAY(second->id, 4), 8), CODE(INVALID),
                "overlaps");
    raw_buffer_check_untouched(first);
}
END_TEST

START_TEST(test_buffers_belong_to_one_connection)
{
    struct raw *other = raw_connect(sortd->socket_path);

    raw_refused(other, SORT_IN(MINE, COUNT), CODE(INVALID), "no buffer");
    raw_refused(other, RELEASE(MINE), CODE(INVALID), "no buffer");

    uint64_t released = raw_buffer_new(other, COUNT)->id;

    raw_call(other, RELEASE(released));
    ck_assert_uint_ne(raw_buffer_new(other, COUNT)->id, released);
    raw_refused(other, SORT_IN(released, COUNT), CODE(INVALID), "no buffer");
    raw_close(other);
}
END_TEST

START_TEST(test_too_little_memory)
{
    raw_refused(client, CREATE(UINT64_C(1) << 46), CODE(NO_MEMORY), "memory");
    raw_refused(client, CREATE(UINT64_MAX), CODE(NO_MEMORY), "memory");
}
END_TEST

START_TEST(test_too_many_buffers)
{
    int memfd = raw_memfd(BYTES, F_SEAL_SHRINK);

    for (unsigned held = 1; held < MAX_HANDLES_PER_CONNECTION; held++)
        raw_wait_ok(client, raw_send_fd(client, REGISTER(BYTES), memfd));
    refuse_descriptor(memfd, BYTES, CODE(LIMIT), "at most 4096 buffers");
    raw_call(client, RELEASE(MINE + 1));
}
END_TEST

START_TEST(test_hello_comes_first)
{
    struct raw *other = raw_open(sortd->socket_path);

    raw_refused(other, STOP(), CODE(INVALID), "hello");
    raw_refused(other, HELLO(0), CODE(INVALID), "version");
    ck_assert_uint_eq(raw_call(other, HELLO(1000))->welcome->version, PROTOCOL_VERSION);
    raw_check_sorts(other);
    raw_close(other);
}
END_TEST

static const uint8_t oversize[PACKET_MAX_BYTES + 1];

static const struct {
    const void *bytes;
    size_t size_bytes;
    const char *words;
} malformed[] = {
    {"", 0, "no id"},
    {"\x4a\x00", 2, "no id"},
    {"\x08", 1, "malformed"},
    {"\x08\x01\x32\x7f\x08", 5, "malformed"},
    {"\x08\x01\x30\x01", 4, "malformed"},
    {"GET / HTTP/1.0\r\n\r\n", 18, "malformed"},
    {oversize, sizeof oversize, "longer than 4096 bytes"},
};

START_TEST(test_malformed_packets)
{
    const int fds[] = {PACKET_NO_FD, raw_memfd(BYTES, 0)};

    for (size_t i = 0; i < ARRAY_LENGTH(malformed) * 2; i++) {
        struct raw *other = raw_connect(sortd->socket_path);

        ck_assert(!packet_send_bytes(other->fd, malformed[i / 2].bytes, malformed[i / 2].size_bytes,
                                     fds[i % 2], 0));
        raw_wait_farewell(other, CODE(INVALID), malformed[i / 2].words);
        raw_close(other);
    }
    close(fds[1]);
}
END_TEST

/* Whatever a damaged request comes to mean, it gets an answer. */
START_TEST(test_damaged_requests)
{
    Sortd__Wire__Request *request = PAIRS(8, AT(64), AT(256));
    struct packet packet;

    request->id = 100;
    for (uint64_t round = 0; round < 500; round++) {
        struct raw *other = raw_connect(sortd->socket_path);
        size_t size_bytes = sortd__wire__request__pack(request, packet.bytes);
        uint64_t word = random_word(1, round);

        raw_buffer_new(other, COUNT);
        packet.bytes[3 + (word >> 8) % (size_bytes - 3)] = (uint8_t)word;
        ck_assert(!packet_send_bytes(other->fd, packet.bytes, size_bytes, PACKET_NO_FD, 0));
        ck_assert(!packet_receive(other->fd, 0, &packet));
        raw_close(other);
    }
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("refusals");
    TCase *tcase = harness_case(suite, "refusals");

    tcase_add_checked_fixture(tcase, start, check_unharmed);
    tcase_add_test(tcase, test_invalid_requests);
    tcase_add_test(tcase, test_the_edges_of_validity);
    tcase_add_test(tcase, test_unknown_options);
    tcase_add_test(tcase, test_deep_nesting);
    tcase_add_test(tcase, test_bad_descriptors);
    tcase_add_test(tcase, test_stray_descriptors);
    tcase_add_test(tcase, test_one_memfd_registered_twice);
    tcase_add_test(tcase, test_buffers_belong_to_one_connection);
    tcase_add_test(tcase, test_too_little_memory);
    tcase_add_test(tcase, test_too_many_buffers);
    tcase_add_test(tcase, test_hello_comes_first);
    tcase_add_test(tcase, test_malformed_packets);
    tcase_add_test(tcase, test_damaged_requests);
    return harness_run(suite);
}
