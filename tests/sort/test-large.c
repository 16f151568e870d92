/*
 * Counts that need a real GPU, and 100 GiB of host memory. They run only with
 * SORTD_TEST_LARGE=1. A test goes on after a wrong result, and prints each one.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/util.h"
#include "shaders/abi.h"
#include "tests/sort/rig.h"
#include "tests/support/keys.h"
#include "tests/support/verify.h"

#define POWER(bits) (UINT64_C(1) << (bits))
#define TOP_COUNT UINT64_C(1000)

struct sort {
    struct order order;
    uint64_t count;
    enum distribution distribution;
    uint32_t value_size_bytes;
    bool is_argsort;
};

static uint64_t payload_offset_bytes(const struct sort *sort)
{
    return round_up(sort->count * key_size(sort->order.type), 8);
}

/* In place, with the payload after the keys. */
static sortd_job job_of(const struct sort *sort, sortd_buffer *buffer, sortd_algorithm algorithm)
{
    sortd_array keys = {.buffer = buffer};
    sortd_array payload = {buffer, payload_offset_bytes(sort), NULL};
    sortd_job job = {
        sizeof job,
        .key_type = sort->order.type,
        .count = sort->count,
        .flags = sort->order.descending ? SORTD_DESCENDING : 0,
        .algorithm = algorithm,
        .keys = keys,
        .keys_out = keys,
    };

    if (sort->is_argsort) {
        job.indices_out = payload;
        job.index_size_bytes = sort->value_size_bytes;
    } else if (sort->value_size_bytes) {
        job.values = payload;
        job.value_size_bytes = sort->value_size_bytes;
    }
    return job;
}

/* Fills the rig's shared buffer with the sort's input. */
static struct records generate(struct rig *rig, const struct sort *sort)
{
    char *keys = sortd_buffer_data(rig->shared);
    char *positions = keys + payload_offset_bytes(sort);

    keys_generate(keys, sort->order.type, sort->count, sort->distribution, sort->count);
    if (sort->value_size_bytes)
        keys_number(positions, sort->value_size_bytes, sort->count);
    return (struct records){sort->order, sort->count, keys, positions, sort->value_size_bytes};
}

static const char *find_fault(struct rig *rig, const struct sort *sort, sortd_algorithm algorithm)
{
    sortd_job job = job_of(sort, rig->shared, algorithm);
    struct records records = generate(rig, sort);
    uint64_t fingerprint = verify_fingerprint(&records);

    if (sortd_run(rig->client, &job, NULL))
        return sortd_message(rig->client);
    return verify_sorted(&records, fingerprint);
}

static unsigned count_faults(struct rig *rig, const struct sort *sort)
{
    unsigned faults = 0;
    sortd_algorithm algorithm;

    FOR_EACH_ALGORITHM (algorithm, rig) {
        const char *fault = find_fault(rig, sort, algorithm);

        if (!fault)
            continue;
        fprintf(stderr, "%s, %" PRIu64 " %s %s keys, %s, %u-byte %s: %s\n",
                sortd_algorithm_name(algorithm), sort->count, keys_name(sort->distribution),
                sortd_key_type_name(sort->order.type),
                sort->order.descending ? "descending" : "ascending", sort->value_size_bytes,
                sort->is_argsort ? "indices" : "values", fault);
        faults++;
    }
    return faults;
}

static const uint64_t counts[] = {POWER(18) + 1, POWER(20),     POWER(22) - 1,
                                  POWER(24),     POWER(25) - 3, POWER(26) + 12345};

/* Every distribution with both key widths, as the other choices take turns. */
static unsigned count_faults_at(struct rig *rig, uint64_t count, size_t round)
{
    static const uint32_t value_sizes[] = {4, 0, 4, 8};
    unsigned faults = 0;

    rig_buffer(rig, SORTD_BUFFER_SHARED, 16 * count);
    for (unsigned i = 0; i < 2 * KEYS_DISTRIBUTION_COUNT; i++) {
        size_t turn = round + i / 2;
        struct sort sort = {
            .order.type = (i % 2 ? SORTD_U64 : SORTD_U32) + turn % 3,
            .order.descending = random_word(round, i) & 1,
            .count = count,
            .distribution = i / 2,
            .value_size_bytes = value_sizes[turn % ARRAY_LENGTH(value_sizes)],
            .is_argsort = turn % ARRAY_LENGTH(value_sizes) == 2,
        };

        faults += count_faults(rig, &sort);
    }
    return faults;
}

START_TEST(every_distribution)
{
    struct rig rig = rig_start(STRINGS(ON_GPU), NULL);
    unsigned faults = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        faults += count_faults_at(&rig, counts[i], i);
    rig_stop(&rig);
    ck_assert_uint_eq(faults, 0);
}
END_TEST

START_TEST(every_distribution_at_full_size)
{
    struct rig rig = rig_start(STRINGS(ON_GPU), NULL);
    unsigned faults = count_faults_at(&rig, POWER(28), 0);

    rig_stop(&rig);
    ck_assert_uint_eq(faults, 0);
}
END_TEST

/*
 * Where byte offsets, counters that share a word with flags, and signed and unsigned indices run
 * out. Around 2^32 keys, and wherever the GPU's memory ends, the daemon sorts in pieces.
 */
static const struct {
    const char *name;
    struct sort sort;
} limits[] = {
    {"2^28-1", {{.type = SORTD_U64}, POWER(28) - 1, KEYS_UNIFORM, 8, false}},
    {"2^28+1", {{.type = SORTD_F64}, POWER(28) + 1, KEYS_NORMAL, 8, true}},
    {"2^29+1", {{.type = SORTD_U64}, POWER(29) + 1, KEYS_STAMPS, 4, false}},
    {"2^30-1", {{.type = SORTD_U32}, POWER(30) - 1, KEYS_UNIFORM, 0, false}},
    {"2^30+1", {{.type = SORTD_U32}, POWER(30) + 1, KEYS_OUTLIER, 4, true}},
    {"2^30+1-wide", {{.type = SORTD_I64}, POWER(30) + 1, KEYS_UNIFORM, 4, false}},
    {"2^31-1", {{.type = SORTD_I32}, POWER(31) - 1, KEYS_SKEWED, 0, false}},
    {"2^31+1", {{.type = SORTD_U32}, POWER(31) + 1, KEYS_OUTLIER, 4, true}},
    {"2^31+1-wide", {{.type = SORTD_U64}, POWER(31) + 1, KEYS_UNIFORM, 0, false}},
    {"most-at-once", {{.type = SORTD_U32}, MAX_KEYS, KEYS_UNIFORM, 0, false}},
    {"2^32-1", {{.type = SORTD_U32}, POWER(32) - 1, KEYS_UNIFORM, 0, false}},
    {"2^32", {{.type = SORTD_F32}, POWER(32), KEYS_NORMAL, 4, true}},
    {"2^32+1", {{.type = SORTD_I32}, POWER(32) + 1, KEYS_REVERSED, 8, true}},
    {"2^32+1-wide", {{.type = SORTD_U64}, POWER(32) + 1, KEYS_STAMPS, 0, false}},
};

/* The top is taken first, and compared with the start of a full sort that has been verified. */
static void check_top_and_whole(struct rig *rig, const struct sort *sort)
{
    sortd_buffer *top = client_buffer(rig->client, SORTD_BUFFER_SHARED, 16 * TOP_COUNT);
    struct records records = generate(rig, sort);
    sortd_job job = job_of(sort, rig->shared, SORTD_ALGORITHM_AUTO);

    job.flags |= SORTD_TOP;
    job.top_count = TOP_COUNT;
    job.keys_out = (sortd_array){.buffer = top};
    if (sort->value_size_bytes)
        *(sort->is_argsort ? &job.indices_out : &job.values_out) =
            (sortd_array){top, 8 * TOP_COUNT, NULL};
    assert_ok(rig->client, sortd_run(rig->client, &job, NULL));
    ck_assert_uint_eq(count_faults(rig, sort), 0);

    const char *result = sortd_buffer_data(top);
    ck_assert(memcmp(result, records.keys, TOP_COUNT * key_size(sort->order.type)) == 0);
    ck_assert(
        memcmp(result + 8 * TOP_COUNT, records.positions, TOP_COUNT * sort->value_size_bytes) == 0);
}

static struct records segment_of(struct records records, const uint64_t *offsets)
{
    records.count = offsets[1] - offsets[0];
    records.keys = (const char *)records.keys + offsets[0] * key_size(records.order.type);
    records.positions = (const char *)records.positions + offsets[0] * records.position_size_bytes;
    return records;
}

/* A huge segment, and then a small one across the limit. */
static void check_segments(struct rig *rig, const struct sort *sort)
{
    const uint64_t offsets[] = {0, 100, sort->count - 100, sort->count};
    struct records all = generate(rig, sort);
    sortd_job job = job_of(sort, rig->shared, SORTD_ALGORITHM_AUTO);
    struct records segments[ARRAY_LENGTH(offsets) - 1];
    uint64_t fingerprints[ARRAY_LENGTH(segments)];

    for (size_t i = 0; i < ARRAY_LENGTH(segments); i++) {
        segments[i] = segment_of(all, offsets + i);
        fingerprints[i] = verify_fingerprint(&segments[i]);
    }
    job.segments.memory = offsets;
    job.segment_count = ARRAY_LENGTH(segments);
    assert_ok(rig->client, sortd_run(rig->client, &job, NULL));
    for (size_t i = 0; i < ARRAY_LENGTH(segments); i++)
        ck_assert_pstr_eq(verify_sorted(&segments[i], fingerprints[i]), NULL);
}

START_TEST(around_a_limit)
{
    const struct sort *sort = &limits[_i].sort;
    struct rig rig = rig_start(STRINGS(ON_GPU), NULL);

    rig_buffer(&rig, SORTD_BUFFER_SHARED,
               (sort->count + 1) * (key_size(sort->order.type) + sort->value_size_bytes));
    check_top_and_whole(&rig, sort);
    check_segments(&rig, sort);
    rig_stop(&rig);
}
END_TEST

int main(void)
{
    if (!getenv("SORTD_TEST_LARGE")) {
        fputs("skipped: set SORTD_TEST_LARGE=1 on a machine with a large GPU\n", stderr);
        return HARNESS_SKIP;
    }

    Suite *suite = suite_create("large");

    tcase_add_test(rig_case(suite, "distributions"), every_distribution);
    tcase_add_test(rig_case(suite, "full-size"), every_distribution_at_full_size);
    for (int i = 0; i < (int)ARRAY_LENGTH(limits); i++)
        tcase_add_loop_test(rig_case(suite, limits[i].name), around_a_limit, i, i + 1);
    return harness_run(suite);
}
