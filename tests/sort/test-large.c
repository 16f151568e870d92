/*
 * Counts that need a real GPU, with 40 GiB of its memory and as much of the host's. They run only
 * with SORTD_TEST_LARGE=1. A test goes on after a wrong result, and prints each one.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/util.h"
#include "tests/sort/rig.h"
#include "tests/support/keys.h"
#include "tests/support/verify.h"

#define POWER(bits) (UINT64_C(1) << (bits))

struct sort {
    struct order order;
    uint64_t count;
    enum distribution distribution;
    uint32_t value_size_bytes;
    bool is_argsort;
};

/* In place, with the payload after the keys. */
static sortd_job job_of(const struct sort *sort, sortd_buffer *buffer, sortd_algorithm algorithm)
{
    sortd_array keys = {.buffer = buffer};
    sortd_array payload = {buffer, round_up(sort->count * key_size(sort->order.type), 8), NULL};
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

static const char *find_fault(struct rig *rig, const struct sort *sort, sortd_algorithm algorithm)
{
    char *keys = sortd_buffer_data(rig->shared);
    sortd_job job = job_of(sort, rig->shared, algorithm);
    char *positions = keys + (sort->is_argsort ? job.indices_out : job.values).offset_bytes;
    struct records records = {sort->order, sort->count, keys, positions, sort->value_size_bytes};

    keys_generate(keys, sort->order.type, sort->count, sort->distribution, sort->count);
    if (sort->value_size_bytes)
        keys_number(positions, sort->value_size_bytes, sort->count);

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

/* Where byte offsets, counters that share a word with flags, and signed indices run out. */
START_TEST(around_the_limits)
{
    static const struct sort sorts[] = {
        {{.type = SORTD_U64}, POWER(28) - 1, KEYS_UNIFORM, 8, false},
        {{.type = SORTD_F64}, POWER(28) + 1, KEYS_NORMAL, 8, true},
        {{.type = SORTD_U64}, POWER(29) + 1, KEYS_STAMPS, 4, false},
        {{.type = SORTD_U32}, POWER(30) - 1, KEYS_UNIFORM, 0, false},
        {{.type = SORTD_U32}, POWER(30) + 1, KEYS_OUTLIER, 4, true},
        {{.type = SORTD_I64}, POWER(30) + 1, KEYS_UNIFORM, 4, false},
        {{.type = SORTD_I32}, POWER(31) - 1, KEYS_SKEWED, 0, false},
        {{.type = SORTD_U32}, POWER(31) + 1, KEYS_OUTLIER, 4, true},
        {{.type = SORTD_U64}, POWER(31) + 1, KEYS_UNIFORM, 0, false},
    };
    static const struct sort too_many = {{.type = SORTD_U32}, .count = POWER(32)};
    struct rig rig = rig_start(STRINGS(ON_GPU), NULL);
    sortd_buffer *buffer = rig_buffer(&rig, SORTD_BUFFER_SHARED, 16 * GIB + 16);
    sortd_job job = job_of(&too_many, buffer, SORTD_ALGORITHM_AUTO);
    unsigned faults = 0;

    FOR_EACH_ALGORITHM (job.algorithm, &rig) {
        assert_result(rig.client, sortd_run(rig.client, &job, NULL), SORTD_E_UNSUPPORTED);
        ck_assert_ptr_nonnull(strstr(sortd_message(rig.client), "keys"));
    }
    for (size_t i = 0; i < ARRAY_LENGTH(sorts); i++)
        faults += count_faults(&rig, &sorts[i]);
    rig_stop(&rig);
    ck_assert_uint_eq(faults, 0);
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
    tcase_add_test(rig_case(suite, "limits"), around_the_limits);
    return harness_run(suite);
}
