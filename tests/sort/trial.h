/*
 * One seeded job, compared byte for byte with the reference sort. Each of its arrays lies between
 * guard bytes, aligned to its element size and no more, and is checked whether it is an output or
 * not. A failure describes the trial in full.
 */
#pragma once

#include "tests/sort/rig.h"
#include "tests/support/keys.h"
#include "tests/support/order.h"
#include "tests/support/segments.h"

enum payload {
    PAYLOAD_NONE,
    PAYLOAD_VALUES_4,
    PAYLOAD_VALUES_8,
    PAYLOAD_INDICES_4,
    PAYLOAD_INDICES_8,
    PAYLOAD_COUNT,
};

enum place {
    PLACE_SHARED,
    PLACE_DEVICE,
    PLACE_MEMORY,
    PLACE_COUNT, /* of those that every back end has */
    PLACE_EXPORTED = PLACE_COUNT,
};

/* For the keys and for the payload. */
struct route {
    enum place from; /* unused by indices */
    enum place to;   /* unused in place, except by indices */
    bool apart;      /* else in place; an argsort then leaves its keys alone */
};

struct trial {
    struct order order;
    uint64_t count;
    uint64_t seed;
    enum distribution distribution;
    enum payload payload;
    sortd_algorithm algorithm;
    struct route keys;
    struct route values;

    enum cut cut;
    struct segments segments; /* offsets of the test's own, in place of a cut's */

    uint64_t top_count;
    bool is_top;
    bool in_segment; /* for indices, with segments */

    bool is_indirect; /* `count` is then the capacity */
    uint32_t indirect_count;

    uint64_t headroom; /* unless 0, it runs in a reservation for this many more keys */

    enum place control;  /* where the offsets or the indirect count lie */
    sortd_error failure; /* the error with which it fails, and changes only device buffers */
    const char *refusal; /* or the message with which it is refused, and changes nothing */
};

sortd_outcome trial_run(struct rig *rig, const struct trial *trial);

/* Runs it with every algorithm of the rig's back end, in place of its own. */
void trial_run_each(struct rig *rig, struct trial trial);

/*
 * The same, as one trial of very many. On a GPU, SORTD_TEST_EVERY=N makes only one run in N, so
 * rig_took() may not follow it.
 */
void trial_sweep(struct rig *rig, struct trial trial);

/* Moves to the next seed, and draws every place from it: half the time, all in shared memory. */
void trial_vary(struct trial *trial);

/* Sweeps every distribution with every algorithm, varying direction, routes and the exact count. */
void trial_sample(struct rig *rig, sortd_key_type type, enum payload payload, uint64_t count);
