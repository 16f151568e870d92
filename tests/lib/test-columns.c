/* Key columns, small keys and top-k with segments, through the library to each back end. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/lib/fixture.h"
#include "tests/support/order.h"
#include "tests/support/reference.h"
#include "tests/support/table.h"

#define NO_TOP UINT64_MAX
#define UNTOUCHED 0xa5

/* Leaves the array in ordinary memory, or moves it to a new buffer of any kind. */
static void place(sortd_array *array, uint64_t size_bytes, uint64_t dice)
{
    sortd_buffer_kind kind = dice % 3 == 1 ? SORTD_BUFFER_SHARED : SORTD_BUFFER_DEVICE;
    uint64_t offset_bytes = dice / 3 % 3 * 8;

    if (!array->memory || dice % 3 == 0)
        return;

    /* An export lasts as long as the connection, so there are few. */
    bool is_exported = kind == SORTD_BUFFER_DEVICE && dice >> 61 == 0 &&
                       sortd_client_backend(client) == SORTD_BACKEND_GPU;
    sortd_buffer *buffer = NULL;

    if (!is_exported || sortd_buffer_new(client, kind, offset_bytes + size_bytes,
                                         SORTD_BUFFER_EXPORTABLE, &buffer) == SORTD_E_UNSUPPORTED)
        buffer = client_buffer(client, kind, offset_bytes + size_bytes);
    assert_ok(client, sortd_buffer_write(buffer, offset_bytes, array->memory, size_bytes));
    *array = (sortd_array){buffer, offset_bytes, NULL};
}

/* Brings an output back to the memory that it was placed from. */
static void fetch(const sortd_array *array, void *memory, uint64_t size_bytes)
{
    if (array->buffer)
        assert_ok(client,
                  sortd_buffer_read(array->buffer, array->offset_bytes, memory, size_bytes));
    sortd_buffer_free(array->buffer);
}

/* Fails unless the output is these elements of `input`, or else these positions, and no more. */
static void check_output(const sortd_array *output, void *memory, uint32_t size, uint64_t room,
                         const void *input, const uint64_t *positions, uint64_t count)
{
    void *expected = memset(malloc(room * size + 1), UNTOUCHED, room * size);

    fetch(output, memory, room * size);
    for (uint64_t i = 0; i < count; i++)
        element_set(expected, size, i,
                    input ? element_get(input, size, positions[i]) : positions[i]);
    ck_assert_int_eq(memcmp(memory, expected, room * size), 0);
    free(expected);
    free(memory);
}

static void *add_output(sortd_array *output, uint64_t size_bytes, uint64_t dice)
{
    void *memory = memset(malloc(size_bytes + 1), UNTOUCHED, size_bytes);

    output->memory = memory;
    place(output, size_bytes, dice);
    return memory;
}

/* Gives the job its segments and top count, and returns the room that its outputs need. */
static uint64_t set_operation(sortd_job *job, struct segments segments, uint64_t top_count,
                              uint64_t dice)
{
    job->segments.memory = segments.offsets;
    job->segment_count = segments.count;
    place(&job->segments, (segments.count + 1) * sizeof(uint64_t), dice);
    if (top_count == NO_TOP)
        return job->count;
    job->flags |= SORTD_TOP;
    job->top_count = top_count;
    return min_u64(job->count, top_count * (segments.offsets ? segments.count : 1));
}

static sortd_outcome check_table(uint64_t count, enum cut cut, uint64_t top_count, uint64_t seed)
{
    struct test_table *table = table_generate(count, seed);
    struct test_table placed = *table;
    struct segments segments = segments_generate(cut, count, seed);
    bool in_segment = cut != CUT_NONE && seed % 2;
    sortd_outcome outcome = {.struct_size = sizeof outcome};
    sortd_job job = {sizeof job,
                     .count = count,
                     .flags = in_segment ? SORTD_INDICES_IN_SEGMENT : 0,
                     .index_size_bytes = seed % 4 < 2 ? 4 : 8,
                     .columns = placed.columns,
                     .column_count = placed.column_count};
    uint64_t room = set_operation(&job, segments, top_count, random_word(seed, 200));
    void *indices =
        add_output(&job.indices_out, room * job.index_size_bytes, random_word(seed, 201));

    for (unsigned i = 0; i < placed.column_count * TABLE_ARRAYS_PER_COLUMN; i++)
        place(table_array(&placed.columns[i / 4], i % 4),
              table_array_bytes(&table->columns[i / 4], i % 4, count), random_word(seed, i));
    assert_ok(client, sortd_run(client, &job, &outcome));

    uint64_t *positions = table_argsort(table, segments);
    uint64_t kept = reference_select(positions, count, segments, top_count, in_segment);
    ck_assert_uint_eq(outcome.output_count, segments.offsets && top_count != NO_TOP ? kept : 0);
    check_output(&job.indices_out, indices, job.index_size_bytes, room, NULL, positions, kept);

    for (unsigned i = 0; i < placed.column_count * TABLE_ARRAYS_PER_COLUMN; i++)
        sortd_buffer_free(table_array(&placed.columns[i / 4], i % 4)->buffer);
    sortd_buffer_free(job.segments.buffer);
    free(positions);
    free(segments.offsets);
    table_free(table);
    return outcome;
}

static void use_gpu(void)
{
    sortd_client_free(client);
    harness_stop(server);
    server = harness_start(STRINGS("--backend", "gpu"), NULL);
    client = client_connect(server);
}

START_TEST(test_tables_in_every_place)
{
    unsigned gpu_sorts = 0;

    if (_i)
        use_gpu();
    for (uint64_t seed = 0; seed < 60; seed++) {
        uint64_t dice = random_word(seed, 300);
        enum cut cut = seed % 3 ? CUT_NONE : seed / 3 % CUT_COUNT;
        sortd_outcome outcome = check_table(seed < 4 ? seed : dice % 1500, cut,
                                            dice >> 62 ? NO_TOP : (dice >> 16) % 50, seed);

        gpu_sorts += outcome.algorithm != SORTD_ALGORITHM_CPU;
    }
    ck_assert(_i ? gpu_sorts >= 20 : gpu_sorts == 0);
}
END_TEST

/* Keys and their indices, with no output in place. */
static void check_keys(struct order order, uint64_t count, enum cut cut, uint64_t top_count,
                       uint64_t seed)
{
    uint32_t size = key_size(order.type);
    void *keys = malloc(count * size + 1);
    struct segments segments = segments_generate(cut, count, seed);
    sortd_job job = {
        sizeof job,          order.type,           count, order.descending ? SORTD_DESCENDING : 0,
        .keys.memory = keys, .index_size_bytes = 4};
    uint64_t room = set_operation(&job, segments, top_count, random_word(seed, 0));
    void *sorted = add_output(&job.keys_out, room * size, random_word(seed, 1));
    void *indices = add_output(&job.indices_out, room * 4, random_word(seed, 2));

    keys_generate(keys, order.type, count, seed % KEYS_DISTRIBUTION_COUNT, seed);
    place(&job.keys, count * size, random_word(seed, 3));
    assert_ok(client, sortd_run(client, &job, NULL));

    uint64_t *positions = reference_argsort_in(&order, keys, count, segments);
    uint64_t kept = reference_select(positions, count, segments, top_count, false);
    check_output(&job.keys_out, sorted, size, room, keys, positions, kept);
    check_output(&job.indices_out, indices, 4, room, NULL, positions, kept);
    sortd_buffer_free(job.keys.buffer);
    sortd_buffer_free(job.segments.buffer);
    free(positions);
    free(segments.offsets);
    free(keys);
}

START_TEST(test_small_keys_in_every_place)
{
    if (_i)
        use_gpu();
    for (uint64_t seed = 0; seed < 72; seed++) {
        struct order order = {SORTD_U8 + seed % 6, .descending = seed / 6 % 2};

        check_keys(order, seed < 3 ? seed : 1 + random_word(seed, 4) % 999,
                   seed / 12 % 3 == 1 ? CUT_EVERY_SIZE : CUT_NONE,
                   seed / 12 % 3 == 2 ? seed : NO_TOP, seed);
    }
}
END_TEST

/* The GPU gets only the small types, which share their shaders. */
START_TEST(test_the_top_of_segments_writes_no_more_than_its_result)
{
    if (_i)
        use_gpu();
    for (uint64_t seed = 0; seed < (_i ? 2 : 12) * (uint64_t)CUT_COUNT; seed++) {
        struct order order = {_i ? SORTD_U8 + seed % 6 : SORTD_U32 + seed % 12,
                              .descending = seed % 5 == 0};

        check_keys(order, 2000, seed % CUT_COUNT, random_word(seed, 4) % 40, seed);
    }
}
END_TEST

START_TEST(test_a_reservation_of_small_keys)
{
    int16_t keys[] = {3, -1, 2, -300};
    sortd_job job = {sizeof job, SORTD_I16, ARRAY_LENGTH(keys), .keys.memory = keys};
    sortd_outcome outcome = {.struct_size = sizeof outcome};

    if (_i)
        use_gpu();
    assert_ok(client, sortd_reserve(client, &job, &job.reservation));
    job.count = 3;
    assert_ok(client, sortd_run(client, &job, &outcome));
    ck_assert(!memcmp(keys, (int16_t[]){-1, 2, 3, -300}, sizeof keys));
    ck_assert(outcome.plan_cached || _i);
}
END_TEST

/* Refusals ------------------------------------------------------------------------------------ */

/* Two fields of each line, which both columns find in the one text. */
struct lines {
    uint32_t offsets[2][4];
    uint32_t ends[2][3];
    sortd_column columns[2];
    uint32_t order[3];
    sortd_job job;
};

static void lines_init(struct lines *lines)
{
    static const char text[] = "b,x\na,y\nb,z\n";

    *lines = (struct lines){
        {{0, 4, 8, 12}, {2, 6, 10, 12}}, {{1, 5, 9}, {3, 7, 11}}, .order = {7, 7, 7}};
    for (unsigned i = 0; i < 2; i++)
        lines->columns[i] =
            (sortd_column){sizeof(sortd_column),          SORTD_COLUMN_STRINGS,
                           i ? SORTD_DESCENDING : 0,      .offset_size_bytes = 4,
                           .data.memory = text,           .offsets.memory = lines->offsets[i],
                           .ends.memory = lines->ends[i], .data_size_bytes = strlen(text)};
    lines->job = (sortd_job){sizeof(sortd_job),
                             .count = 3,
                             .indices_out.memory = lines->order,
                             .index_size_bytes = 4,
                             .columns = lines->columns,
                             .column_count = 2};
}

#define assert_refused(change, expected, text)                             \
    do {                                                                   \
        struct lines lines;                                                \
                                                                           \
        lines_init(&lines);                                                \
        (change);                                                          \
        assert_fails(sortd_run(client, &lines.job, NULL), expected, text); \
        ck_assert_uint_eq(lines.order[0], 7);                              \
    } while (0)

START_TEST(test_columns_may_share_their_text)
{
    struct lines lines;

    lines_init(&lines);
    if (_i) {
        use_gpu();
        place(&lines.columns[0].data, lines.columns[0].data_size_bytes, 2);
        lines.columns[1].data = lines.columns[0].data;
    }
    assert_ok(client, sortd_run(client, &lines.job, NULL));
    ck_assert(!memcmp(lines.order, (uint32_t[]){1, 2, 0}, sizeof lines.order));
}
END_TEST

START_TEST(test_bad_offsets_are_named)
{
    assert_refused(lines.ends[1][1] = 5, SORTD_E_INVALID,
                   "columns[1]: the offsets of row 1 run from 6 to 5, which is backwards");
    assert_refused(lines.ends[0][2] = 13, SORTD_E_INVALID,
                   "row 2 run from 8 to 13, past data_size");
    assert_refused(lines.ends[0][0] = 5, SORTD_E_INVALID, "past the start of the next row");
    assert_refused((lines.columns[1].ends.memory = NULL, lines.offsets[1][2] = UINT32_MAX),
                   SORTD_E_INVALID, "row 1 run from 6 to 4294967295, past data_size_bytes");
    assert_refused((lines.columns[0].ends.memory = NULL, lines.offsets[0][3] = 7), SORTD_E_INVALID,
                   "row 2 run from 8 to 7");
}
END_TEST

/* Offsets are checked in shares, and a fall may lie on the seam between two. */
START_TEST(test_a_fall_among_many_offsets)
{
    const uint64_t count = 200000;
    sortd_buffer *buffer = client_buffer(client, SORTD_BUFFER_SHARED, 20 * (count + 1));
    uint64_t *offsets = sortd_buffer_data(buffer);
    sortd_column column = {
        sizeof column,         SORTD_COLUMN_STRINGS,     .offset_size_bytes = 8,
        .data.buffer = buffer, .offsets.buffer = buffer, .data_size_bytes = count};
    sortd_job job = {sizeof job,
                     .count = count,
                     .indices_out = {buffer, 8 * (count + 1), NULL},
                     .index_size_bytes = 8,
                     .columns = &column,
                     .column_count = 1};
    char expected[32];

    keys_number(offsets, sizeof *offsets, count + 1);
    offsets[count] = 0;
    for (uint64_t index = 128 * KIB + 2; index >= 128 * KIB - 2; index--) {
        offsets[index] -= 2;
        snprintf(expected, sizeof expected, "row %" PRIu64 " ", index - 1);
        assert_fails(sortd_run(client, &job, NULL), SORTD_E_INVALID, expected);
        offsets[index] += 2;
    }
}
END_TEST

START_TEST(test_bad_columns_are_refused)
{
    assert_refused(lines.columns[1].kind = 0, SORTD_E_INVALID, "columns[1] has no kind");
    assert_refused(lines.columns[1].kind = 9, SORTD_E_UNSUPPORTED, "no kind of column 9");
    assert_refused(lines.columns[0].struct_size = 0, SORTD_E_INVALID, "sizeof(sortd_column)");
    assert_refused(lines.columns[0].flags = SORTD_TOP, SORTD_E_UNSUPPORTED, "flag");
    assert_refused(lines.columns[0].offset_size_bytes = 2, SORTD_E_INVALID, "4 or 8, not 2");
    assert_refused(lines.columns[0].offsets.memory = NULL, SORTD_E_INVALID,
                   "no columns[0].offsets");
    assert_refused(lines.columns[0].key_type = SORTD_U8, SORTD_E_INVALID, "takes no key_type");
    assert_refused(lines.columns[0].width_bytes = 4, SORTD_E_INVALID, "takes no width_bytes");
    assert_refused(lines.columns[0].validity_offset_bits = 1, SORTD_E_INVALID, "without validity");
    assert_refused(lines.columns[0].data_size_bytes = UINT64_MAX, SORTD_E_INVALID,
                   "no memory holds");
    assert_refused(lines.columns[0].validity.memory = lines.order, SORTD_E_INVALID,
                   "indices_out overlaps columns[0].validity");
}
END_TEST

START_TEST(test_what_columns_do_not_go_with)
{
    struct lines reserved;
    sortd_reservation *reservation;

    assert_refused(lines.job.key_type = SORTD_U32, SORTD_E_INVALID, "takes no key_type");
    assert_refused(lines.job.flags = SORTD_DESCENDING, SORTD_E_INVALID, "SORTD_DESCENDING");
    assert_refused(lines.job.flags = SORTD_INDICES_IN_SEGMENT, SORTD_E_INVALID, "needs segments");
    assert_refused(lines.job.bit_high = 8, SORTD_E_INVALID, "takes no bit range");
    assert_refused(lines.job.indirect_count.memory = lines.ends, SORTD_E_INVALID, "indirect_count");
    assert_refused(lines.job.columns = NULL, SORTD_E_INVALID, "set together");
    assert_refused(lines.job.column_count = 33, SORTD_E_INVALID, "32 columns at most");
    assert_refused(lines.job.count = UINT64_C(1) << 32, SORTD_E_UNSUPPORTED, "2^32 rows");
    assert_refused(lines.job.algorithm = SORTD_ALGORITHM_HYBRID, SORTD_E_UNSUPPORTED,
                   "needs a GPU");
    lines_init(&reserved);
    assert_fails(sortd_reserve(client, &reserved.job, &reservation), SORTD_E_UNSUPPORTED,
                 "cannot be reserved");
}
END_TEST

/* The second job reads the first one's output as its column, and the buffers are freed at once. */
START_TEST(test_jobs_on_one_column_keep_their_order)
{
    const uint64_t count = 100000;
    sortd_buffer *keys = client_buffer(client, SORTD_BUFFER_SHARED, count * 8);
    sortd_buffer *order = client_buffer(client, SORTD_BUFFER_SHARED, count * 4);
    sortd_column column = {sizeof column, SORTD_COLUMN_NUMBERS, .key_type = SORTD_U64,
                           .data.buffer = keys};
    sortd_job job = {
        sizeof job,         .count = count,   .indices_out.buffer = order, .index_size_bytes = 4,
        .columns = &column, .column_count = 1};
    sortd_request *second;

    server_pause();
    sortd_request_free(submit_sort(keys, 1));
    assert_ok(client, sortd_submit(client, &job, &second));
    column = (sortd_column){0};
    server_resume();
    sortd_buffer_free(keys);
    assert_ok(client, sortd_request_wait(second, SORTD_FOREVER, NULL));
    for (uint64_t i = 0; i < count; i++)
        if (((const uint32_t *)sortd_buffer_data(order))[i] != i)
            ck_abort_msg("the column was read before it was sorted");
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("columns");
    TCase *cpu = fixture_case(suite, "cpu");
    TCase *gpu = fixture_case(suite, "gpu");
    const TTest *const on_both[] = {
        test_tables_in_every_place,
        test_small_keys_in_every_place,
        test_a_reservation_of_small_keys,
        test_columns_may_share_their_text,
        test_the_top_of_segments_writes_no_more_than_its_result,
    };

    tcase_set_timeout(gpu, 900);
    tcase_set_tags(gpu, "shaders");
    for (size_t i = 0; i < sizeof on_both / sizeof(const TTest *); i++) {
        tcase_add_loop_test(cpu, on_both[i], 0, 1);
        tcase_add_loop_test(gpu, on_both[i], 1, 2);
    }
    tcase_add_test(cpu, test_bad_offsets_are_named);
    tcase_add_test(cpu, test_a_fall_among_many_offsets);
    tcase_add_test(cpu, test_bad_columns_are_refused);
    tcase_add_test(cpu, test_what_columns_do_not_go_with);
    tcase_add_test(cpu, test_jobs_on_one_column_keep_their_order);
    return harness_run(suite);
}
