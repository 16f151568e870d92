/* The self-test's jobs: made-up keys that take every branch of a path, and their right result. */
#pragma once

#include "daemon/gpu/sort/plan.h"

/* The rounds differ in their keys and direction, and in taking values or making indices. */
unsigned test_job_rounds(const struct plan *path);

struct test_job {
    struct job job;
    struct buffer buffer; /* holds all of its arrays */
};

/* Fills in the job and the buffer's size. The caller then gives the buffer memory. */
void test_job_init(struct test_job *test, const struct plan *path, const struct tuning *tuning,
                   unsigned round);

/* Writes the inputs. */
void test_job_fill(const struct test_job *test, const struct pipeline_set *set, unsigned round);

/* Compares the outputs with a sort on the host. A difference gives ERROR_VERIFY_FAILED. */
bool test_job_check(const struct test_job *test, struct error *error);
