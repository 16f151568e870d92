/*
 * Scratch and plans that are set aside on one back end, for jobs like a client's largest.
 *
 * The scratch is a device buffer that the client cannot name. Each job holds it as an output, so
 * the jobs of one reservation run one at a time, and outlive its release.
 */
#pragma once

#include "daemon/server/store.h"

enum {
    TRAIT_COUNT = 14
};

struct reservation {
    struct buffer *scratch;
    enum backend_kind backend;
    uint64_t count;
    uint64_t top_count;
    uint64_t traits[TRAIT_COUNT]; /* all about the largest job that its plan depends on */
};

/* Slow. */
struct reservation *reservation_new(struct store *store, struct user *user,
                                    const struct backends *backends, const struct job *largest,
                                    struct error *error);
void reservation_free(struct reservation *reservation);

/* Gives the job its scratch and its route, if it is like the largest and no larger. */
bool reservation_apply(const struct reservation *reservation, const struct backends *backends,
                       struct job *job, struct route *route, struct error *error);
