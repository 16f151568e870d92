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
struct rig {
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

struct backend *backend_with(unsigned thread_count, uint32_t cache_bytes, bool portable);

/* The keys are left zero. Values, if any, are random. */
struct rig *rig_new(struct order order, uint64_t count, enum payload payload, bool in_place);
void rig_free(struct rig *rig);

/* One with keys. Thirty seeds in a row have every type with every payload. */
struct rig *rig_drawn(uint64_t seed, uint64_t count, enum distribution distribution);

/* Each turns the job into that operation. A top count goes before an indirect one. */
void rig_set_segments(struct rig *rig, enum cut cut, uint64_t seed);
void rig_set_top(struct rig *rig, uint64_t top_count);
void rig_set_indirect(struct rig *rig, uint32_t count);

void *rig_keys(const struct rig *rig);
struct outcome rig_run(const struct rig *rig, struct backend *backend);

/* Runs it, and fails the test unless the output is the reference sort's and all else is kept. */
struct outcome rig_check(const struct rig *rig, struct backend *backend);
void rig_check_and_free(struct rig *rig, struct backend *backend);
