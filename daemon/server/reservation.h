/*
 * Scratch and plans that are kept on one back end, for jobs no larger than a given one.
 *
 * The scratch is a device buffer that the client cannot name. Each job holds it as an output, so
 * the jobs of one reservation run one at a time, and outlive its release.
 */
#pragma once

#include "daemon/server/buffer_store.h"

enum {
    PROPERTY_COUNT = 9 + JOB_ARRAY_COUNT /* as properties_of() lists them */
};

struct reservation {
    struct buffer *scratch;
    unsigned backend; /* its index */
    uint64_t count;
    uint64_t top_count;
    uint64_t properties[PROPERTY_COUNT]; /* of the largest job */
};

/* Slow. It is made where that route of the largest job leads, or else on the route's fallback. */
struct reservation *reservation_new(struct buffer_store *store, struct user *user,
                                    const struct backends *backends, const struct job *largest,
                                    struct route route, struct error *error);
void reservation_free(struct reservation *reservation);

/* Gives the job its scratch and its route, if it is like the largest and no larger. */
bool reservation_apply(const struct reservation *reservation, const struct backends *backends,
                       struct job *job, struct route *route, struct error *error);
