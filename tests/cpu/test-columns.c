/*
 * Tables and small keys, through daemon/columns onto the CPU or a stand-in for a GPU. A tiny cache
 * setting makes small inputs take the paths of huge ones.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "daemon/columns/columns.h"
#include "tests/cpu/fixture.h"
#include "tests/cpu/small_gpu.h"
#include "tests/support/reference.h"
#include "tests/support/table.h"

#define TINY_CACHE_BYTES 2048
#define SMALL_TYPE_COUNT 6
#define MEDDLED_ROWS 1200
#define NO_TOP UINT64_MAX

static struct backend *columns_with(unsigned thread_count, uint32_t cache_bytes)
{
    struct backend *cpu = backend_with(thread_count, cache_bytes, false);
    struct error error;
    struct backend *backend = columns_backend_new(cpu, cpu, &error);

    ck_assert_ptr_nonnull(backend);
    return backend;
}

/* A job on a copy of a table, in which each array ends at an inaccessible page. */
struct table_fixture {
    struct test_table *table;
    struct segments segments;
    uint64_t seed;
    struct job job;
    struct column columns[MAX_COLUMNS];
    struct buffer buffers[MAX_COLUMNS * COLUMN_ARRAY_COUNT + 2];
    size_t buffer_count;
};

static struct array add_array(struct table_fixture *fixture, const void *from, uint64_t size_bytes)
{
    struct array array = array_new(&fixture->buffers[fixture->buffer_count++], size_bytes);

    if (from)
        memcpy(array_host(&array), from, size_bytes);
    return array;
}

static struct column add_column(struct table_fixture *fixture, sortd_column *given)
{
    struct column column = {
        .kind = (enum column_kind)given->kind,
        .key_type = fixture_key_types[given->key_type],
        .descending = given->flags & SORTD_DESCENDING,
        .element_bytes = given->key_type ? key_size(given->key_type)
                                         : given->width_bytes + given->offset_size_bytes,
        .validity_offset_bits = given->validity_offset_bits,
    };

    for (unsigned i = 0; i < COLUMN_ARRAY_COUNT; i++)
        if (table_array(given, i)->memory)
            column.arrays[i] = add_array(fixture, table_array(given, i)->memory,
                                         table_array_bytes(given, i, fixture->table->count));
    return column;
}

static struct table_fixture *table_fixture_new(uint64_t count, enum cut cut, uint64_t top_count,
                                               uint64_t seed)
{
    struct table_fixture *fixture = calloc(1, sizeof *fixture);
    struct job *job = &fixture->job;

    fixture->table = table_generate(count, seed);
    fixture->segments = segments_generate(cut, count, seed);
    fixture->seed = seed;
    *job = (struct job){
        .key_type = KEY_U64,
        .count = count,
        .value_size_bytes = seed % 2 ? 4 : 8,
        .indices_in_segment = cut != CUT_NONE && seed % 3 == 0,
        .is_top = top_count != NO_TOP,
        .top_count = top_count,
        .columns = fixture->columns,
        .column_count = fixture->table->column_count,
    };
    for (unsigned i = 0; i < job->column_count; i++)
        fixture->columns[i] = add_column(fixture, &fixture->table->columns[i]);
    if (cut != CUT_NONE)
        job->segments = add_array(fixture, fixture->segments.offsets,
                                  (fixture->segments.count + 1) * sizeof(uint64_t));
    job->values_out = add_array(fixture, NULL, job_output_count(job) * job->value_size_bytes);
    return fixture;
}

static void table_fixture_free(struct table_fixture *fixture)
{
    for (size_t i = 0; i < fixture->buffer_count; i++)
        munmap(fixture->buffers[i].host, fixture->buffers[i].size_bytes);
    table_free(fixture->table);
    free(fixture->segments.offsets);
    free(fixture);
}

static struct outcome table_check_and_free(struct table_fixture *fixture, struct backend *backend)
{
    const struct job *job = &fixture->job;
    uint64_t *expected = table_argsort(fixture->table, fixture->segments);
    uint64_t count = reference_select(expected, job->count, fixture->segments, job->top_count,
                                      job->indices_in_segment);
    struct outcome outcome;
    struct error error;

    ck_assert_msg(backend->ops->accepts(backend, job, &error), "%s", error.message);
    ck_assert_msg(backend->ops->run(backend, 0, job, &outcome, &error), "%s", error.message);
    ck_assert_uint_eq(outcome.output_count, job->is_top && job->segments.buffer ? count : 0);
    for (uint64_t i = 0; i < job_output_count(job); i++)
        if (element_get(array_host(&job->values_out), job->value_size_bytes, i) !=
            (i < count ? expected[i] : 0))
            ck_abort_msg("seed %" PRIu64 ": index %" PRIu64 " of %" PRIu64 " rows is wrong",
                         fixture->seed, i, job->count);
    free(expected);
    table_fixture_free(fixture);
    return outcome;
}

/* Tables -------------------------------------------------------------------------------------- */

START_TEST(test_short_tables)
{
    struct backend *backend = columns_with(2, MIB);

    for (uint64_t seed = 0; seed < 1500; seed++)
        table_check_and_free(table_fixture_new(seed % 75, CUT_NONE, NO_TOP, seed), backend);
    backend->ops->free(backend);
}
END_TEST

/* The longest have runs whose columns are packed by one worker. */
START_TEST(test_long_tables)
{
    static const uint32_t caches_bytes[] = {TINY_CACHE_BYTES, 16 * KIB, MIB};
    struct backend *backend = columns_with(1 + _i % 4, caches_bytes[_i % 3]);
    unsigned ranked_columns = 0, prefix_trees = 0;

    for (uint64_t i = 0; i < 40; i++) {
        uint64_t seed = 10000 + 40 * _i + i;
        uint64_t count = i % 20 == 0 ? 40000 : random_word(seed, 0) % 3000;
        struct outcome outcome =
            table_check_and_free(table_fixture_new(count, CUT_NONE, NO_TOP, seed), backend);

        ranked_columns += outcome.ranked_columns;
        prefix_trees += outcome.prefix_trees;
    }
    ck_assert(caches_bytes[_i % 3] != TINY_CACHE_BYTES || (ranked_columns > 0 && prefix_trees > 0));
    backend->ops->free(backend);
}
END_TEST

START_TEST(test_tops_and_segments)
{
    static const uint64_t top_counts[] = {NO_TOP, 0, 1, 7, 100, 400, 2000, 1 << 20};
    struct backend *backend = columns_with(1 + _i % 3, _i % 2 ? 16 * KIB : TINY_CACHE_BYTES);
    bool has_dropped_rows = false;

    for (uint64_t i = 0; i < (_i == CUT_NONE ? 16 : 2) * ARRAY_LENGTH(top_counts); i++) {
        uint64_t seed = 20000 + 1000 * _i + i;
        uint64_t count = 1000 + random_word(seed, 0) % 4000;
        struct table_fixture *fixture =
            table_fixture_new(count, _i, top_counts[i % ARRAY_LENGTH(top_counts)], seed);

        has_dropped_rows |= table_check_and_free(fixture, backend).has_dropped_rows;
    }
    ck_assert(has_dropped_rows || _i != CUT_NONE);
    backend->ops->free(backend);
}
END_TEST

/* The back end gets the words that it has room for, and the CPU the others. */
START_TEST(test_words_go_to_the_back_end)
{
    struct small_gpu *gpu = small_gpu_new(2500, GIB);

    for (uint64_t seed = 0; seed < 40; seed++)
        table_check_and_free(table_fixture_new(seed % 2 ? 2500 : 2501, CUT_NONE, NO_TOP, seed),
                             gpu->pieces);
    ck_assert_uint_ge(gpu->sort_count, 10);
    ck_assert_uint_eq(gpu->largest_count, 2500);
    small_gpu_free(gpu);
}
END_TEST

/* A run that is too long for one worker goes to the back end too, from the middle of the arrays. */
START_TEST(test_long_runs_go_to_the_back_end)
{
    const uint64_t count = 200000;
    struct small_gpu *gpu = small_gpu_new(count, GIB);
    struct table_fixture *fixture = table_fixture_new(count, CUT_FEW_HUGE, NO_TOP, 2);
    const uint64_t offsets[] = {7, count / 2, count};

    fixture->segments.count = 2;
    memcpy(fixture->segments.offsets, offsets, sizeof offsets);
    fixture->job.segments = add_array(fixture, offsets, sizeof offsets);
    table_check_and_free(fixture, gpu->pieces);
    ck_assert_uint_ge(gpu->sort_count, 2);
    ck_assert_uint_eq(gpu->largest_count, count / 2);
    small_gpu_free(gpu);
}
END_TEST

START_TEST(test_a_repeated_job_attaches_nothing)
{
    struct small_gpu *gpu = small_gpu_new(2500, GIB);

    for (unsigned round = 0; round < 3; round++) {
        struct outcome outcome =
            table_check_and_free(table_fixture_new(2000, CUT_NONE, NO_TOP, 1), gpu->pieces);

        ck_assert_uint_eq(gpu->attach_count, 1);
        ck_assert(round == 0 || outcome.plan_cached);
    }
    small_gpu_free(gpu);
}
END_TEST

START_TEST(test_a_table_must_fit_the_memory_limit)
{
    struct small_gpu *gpu = small_gpu_new(2500, MIB);
    struct table_fixture *fixture = table_fixture_new(100000, CUT_NONE, NO_TOP, 1);
    struct outcome outcome;
    struct error error;

    ck_assert(!gpu->pieces->ops->accepts(gpu->pieces, &fixture->job, &error));
    ck_assert_int_eq(error.code, ERROR_NO_MEMORY);
    ck_assert(!gpu->pieces->ops->run(gpu->pieces, 0, &fixture->job, &outcome, &error));
    ck_assert_int_eq(error.code, ERROR_NO_MEMORY);
    table_fixture_free(fixture);
    small_gpu_free(gpu);
}
END_TEST

struct meddler {
    const struct job *job;
    atomic_bool stop;
};

/* Writes values that are near the true ones, or wild, all over the columns. */
__attribute__((no_sanitize("thread"))) static void *meddle(void *argument)
{
    struct meddler *meddler = argument;
    const struct job *job = meddler->job;

    for (uint64_t i = 0; !meddler->stop; i++) {
        uint64_t dice = random_word(job->count, i);
        const struct array *array =
            job_array_at(job, JOB_ARRAY_COUNT + dice % (job_array_count(job) - JOB_ARRAY_COUNT));

        if (array->size_bytes == 0)
            continue;

        volatile uint8_t *byte = (uint8_t *)array_host(array) + (dice >> 16) % array->size_bytes;
        uint8_t sound = *byte;
        for (unsigned flip = 0; flip < 50; flip++)
            *byte = (uint8_t)(dice >> flip);
        *byte = sound;
    }
    return NULL;
}

/* Whatever happens to the columns, the job is refused or gives some permutation. */
START_TEST(test_columns_that_change_during_the_job)
{
    struct backend *backend = columns_with(2, TINY_CACHE_BYTES);

    for (uint64_t seed = 0; seed < 60; seed++) {
        struct table_fixture *fixture =
            table_fixture_new(seed % 2 ? 300 : MEDDLED_ROWS, CUT_NONE, NO_TOP, seed);
        const struct job *job = &fixture->job;
        struct meddler meddler = {job, false};
        struct outcome outcome;
        struct error error;
        pthread_t thread;

        ck_assert_int_eq(pthread_create(&thread, NULL, meddle, &meddler), 0);
        for (unsigned round = 0; round < 15; round++) {
            bool is_seen[MEDDLED_ROWS] = {false};
            bool sorted = backend->ops->run(backend, 0, job, &outcome, &error);

            for (uint64_t i = 0; sorted && i < job->count; i++)
                is_seen[element_get(array_host(&job->values_out), job->value_size_bytes, i) %
                        job->count] = true;
            ck_assert(sorted ? !memchr(is_seen, false, job->count) : error.code == ERROR_INVALID);
        }
        meddler.stop = true;
        pthread_join(thread, NULL);
        table_fixture_free(fixture);
    }
    backend->ops->free(backend);
}
END_TEST

/* Makes every row all of the data. */
static void stretch_rows(void *context)
{
    const struct column *column = context;

    memset(array_host(&column->offsets), 0, column->offsets.size_bytes);
    memset(array_host(&column->ends), 0xff, column->ends.size_bytes);
}

/* Otherwise a client could give a lane work that grows as the square of its memory. */
START_TEST(test_rows_that_grow_during_the_job_end_it)
{
    const uint64_t count = 2000, width = 16;
    struct small_gpu *gpu = small_gpu_new(count, GIB);
    struct table_fixture *fixture = table_fixture_new(count, CUT_NONE, NO_TOP, 1);
    struct column *column = &fixture->columns[0];
    struct outcome outcome;
    struct error error;

    *column = (struct column){COLUMN_STRINGS, .element_bytes = 4,
                              .data = add_array(fixture, NULL, count * width)};
    column->offsets = add_array(fixture, NULL, count * 4);
    column->ends = add_array(fixture, NULL, count * 4);
    for (uint64_t row = 0; row < count; row++) {
        element_set(array_host(&column->data), 1, row * width, random_word(0, row) % 500);
        element_set(array_host(&column->offsets), 4, row, row * width);
        element_set(array_host(&column->ends), 4, row, (row + 1) * width);
    }
    fixture->job.column_count = 1;
    gpu->on_sort = stretch_rows;
    gpu->context = column;

    ck_assert(!gpu->pieces->ops->run(gpu->pieces, 0, &fixture->job, &outcome, &error));
    ck_assert_str_eq(error.message, "a column's offsets changed while the job ran");
    table_fixture_free(fixture);
    small_gpu_free(gpu);
}
END_TEST

/* Small keys ---------------------------------------------------------------------------------- */

static struct sort_fixture *small_fixture(sortd_key_type type, uint64_t count, uint64_t seed)
{
    uint64_t dice = random_word(seed, 0);
    struct order order = {type, .descending = dice & 1};

    if (key_is_unsigned(type) && dice & 2)
        order = (struct order){type, order.descending, 2, 7};

    struct sort_fixture *fixture = fixture_new(order, count, (dice >> 8) % PAYLOAD_COUNT, dice & 4);
    keys_generate(fixture_keys(fixture), type, count, seed % KEYS_DISTRIBUTION_COUNT, seed);
    return fixture;
}

/* A float's zeros and NaNs tie, so that keys alone are counted only if each has one spelling. */
START_TEST(test_counting)
{
    struct backend *backend = columns_with(3, MIB);
    sortd_key_type type = SORTD_U8 + _i;

    for (uint64_t i = 0; i < 8; i++) {
        enum payload payload = i < 4 ? PAYLOAD_NONE : PAYLOAD_INDICES_4 + i % 2;
        struct sort_fixture *fixture =
            fixture_new((struct order){type, .descending = i % 2}, 140000 + i, payload, i / 2 % 2);
        bool has_ties = i % 4 == 3;

        keys_generate(fixture_keys(fixture), type, fixture->job.count,
                      has_ties ? KEYS_SPECIALS : KEYS_SMALL_SIGNED, i);
        if (i % 3 == 1)
            fixture_set_top(fixture, 70000 + i);
        ck_assert_int_eq(fixture_check(fixture, backend).was_counted,
                         payload ? key_size(type) == 1 : !(has_ties && key_is_float(type)));
        fixture_free(fixture);
    }
    backend->ops->free(backend);
}
END_TEST

START_TEST(test_every_small_key)
{
    struct backend *backend = columns_with(2, MIB);
    sortd_key_type type = SORTD_U8 + _i;

    for (unsigned variant = 0; variant < 4; variant++) {
        struct sort_fixture *fixture =
            fixture_new((struct order){type, .descending = variant % 2}, 140000,
                        variant / 2 ? PAYLOAD_INDICES_4 : PAYLOAD_NONE, variant % 2);

        for (uint64_t i = 0; i < fixture->job.count; i++)
            element_set(fixture_keys(fixture), key_size(type), i, i * 40503);
        fixture_check_and_free(fixture, backend);
    }
    backend->ops->free(backend);
}
END_TEST

/* The stand-in has room for half of the jobs, and the CPU takes the others. */
START_TEST(test_small_keys_in_every_kind_of_job)
{
    struct backend *cpu = columns_with(3, TINY_CACHE_BYTES);
    struct small_gpu *gpu = small_gpu_new(2500, GIB);

    for (uint64_t i = 0; i < 120; i++) {
        uint64_t seed = 120 * (uint64_t)_i + i;
        uint64_t dice = random_word(seed, 1);
        struct sort_fixture *fixture = small_fixture(SORTD_U8 + _i, i < 6 ? i : dice % 5000, seed);

        if (i % 3 == 0)
            fixture_set_segments(fixture, CUT_NONE + 1 + (dice >> 16) % (CUT_COUNT - 1), seed);
        fixture_set_top_of_segments(fixture, dice >> 63 ? (dice >> 24) % 100 : NO_TOP, seed);
        if (i % 3 == 1)
            fixture_set_indirect(fixture, (dice >> 32) % 5000);
        fixture_check_and_free(fixture, i % 2 ? cpu : gpu->pieces);
    }
    ck_assert_uint_ge(gpu->sort_count, 10);
    small_gpu_free(gpu);
    cpu->ops->free(cpu);
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("columns");
    TCase *tables = harness_case(suite, "tables");
    TCase *small_keys = harness_case(suite, "small-keys");

    tcase_add_test(tables, test_short_tables);
    tcase_add_loop_test(tables, test_long_tables, 0, 12);
    tcase_add_loop_test(tables, test_tops_and_segments, CUT_NONE, CUT_COUNT);
    tcase_add_test(tables, test_words_go_to_the_back_end);
    tcase_add_test(tables, test_long_runs_go_to_the_back_end);
    tcase_add_test(tables, test_a_repeated_job_attaches_nothing);
    tcase_add_test(tables, test_a_table_must_fit_the_memory_limit);
    tcase_add_test(tables, test_columns_that_change_during_the_job);
    tcase_add_test(tables, test_rows_that_grow_during_the_job_end_it);
    tcase_add_loop_test(small_keys, test_counting, 0, SMALL_TYPE_COUNT);
    tcase_add_loop_test(small_keys, test_every_small_key, 0, SMALL_TYPE_COUNT);
    tcase_add_loop_test(small_keys, test_small_keys_in_every_kind_of_job, 0, SMALL_TYPE_COUNT);
    return harness_run(suite);
}
