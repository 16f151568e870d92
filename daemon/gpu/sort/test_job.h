/* The self-test's jobs: made-up keys that take a path's branches, and their right result. */
#pragma once

#include "daemon/gpu/sort/plan.h"

enum test_keys {
    TEST_KEYS_PAIRS,
    TEST_KEYS_CROWDED,
    TEST_KEYS_SPARSE_BITS,
    TEST_KEYS_CLUSTERS,
    TEST_KEYS_HALF_EQUAL,
    TEST_KEYS_FALLING,
    TEST_KEYS_FALLING_IN_THREES,
    TEST_KEYS_RUNS,
};

/* One job of a path's test. */
struct test_round {
    enum test_keys keys;
    uint32_t chunks; /* the least that a plain sort by hybrid has */
    bool is_descending;
    bool is_typical; /* it has values, not indices; is left to auto; and overlaps its copies */
    bool addresses_host;
    bool cuts_dispatches;
    bool has_short_segments; /* only, which cover all keys */
    struct path_switches switches;
};

struct test_job {
    struct job job;
    struct buffer buffer; /* holds all of its arrays */
};

/* Fills in the job and the buffer's size. The caller then gives the buffer memory. */
void test_job_init(struct test_job *test, const struct plan *path, const struct tuning *tuning,
                   const struct test_round *round);

/* Writes the inputs. */
void test_job_fill(const struct test_job *test, const struct plan *path,
                   const struct test_round *round);

/* Compares the outputs with a sort on the host. A difference gives ERROR_VERIFY_FAILED. */
bool test_job_check(const struct test_job *test, struct error *error);
