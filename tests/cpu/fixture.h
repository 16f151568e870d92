/* Runs jobs on a CPU back end directly, with no daemon in between. */
#pragma once

#include "daemon/cpu/cpu.h"
#include "daemon/util.h"
#include "tests/support/harness.h"
#include "tests/support/keys.h"
#include "tests/support/order.h"
#include "tests/support/segments.h"

#define TYPE_COUNT 6

/* A sort with buffers of its own. Each array ends at an inaccessible page. */
struct sort_fixture {
    struct order order;
    struct job job;
    struct buffer buffers[6];
};

enum payload {
    PAYLOAD_NONE,
    PAYLOAD_VALUES_4,
    PAYLOAD_VALUES_8,
    PAYLOAD_INDICES_4,
    PAYLOAD_INDICES_8,
    PAYLOAD_COUNT,
};

extern const enum key_type fixture_key_types[]; /* by sortd_key_type */

/* A zeroed array that ends at an inaccessible page. munmap() frees its buffer. */
struct array array_new(struct buffer *buffer, uint64_t size_bytes);

struct backend *backend_with(unsigned thread_count, uint32_t cache_bytes, bool portable);

/* The keys are left zero. Values, if any, are random. */
struct sort_fixture *fixture_new(struct order order, uint64_t count, enum payload payload,
                                 bool in_place);
void fixture_free(struct sort_fixture *fixture);

/* One with keys. Thirty seeds in a row have every type with every payload. */
struct sort_fixture *fixture_from_seed(uint64_t seed, uint64_t count,
                                       enum distribution distribution);

/* Each turns the job into that operation. A top count goes before an indirect one. */
void fixture_set_segments(struct sort_fixture *fixture, enum cut cut, uint64_t seed);
void fixture_set_top(struct sort_fixture *fixture, uint64_t top_count);
void fixture_set_indirect(struct sort_fixture *fixture, uint32_t count);

/* After the segments. UINT64_MAX makes no top-k. Half of all seeds ask for indices_in_segment. */
void fixture_set_top_of_segments(struct sort_fixture *fixture, uint64_t top_count, uint64_t seed);

void *fixture_keys(const struct sort_fixture *fixture);
struct outcome fixture_run(const struct sort_fixture *fixture, struct backend *backend);

/* Runs it, and fails the test unless the output is the reference sort's and all else is kept. */
struct outcome fixture_check(const struct sort_fixture *fixture, struct backend *backend);
void fixture_check_and_free(struct sort_fixture *fixture, struct backend *backend);
