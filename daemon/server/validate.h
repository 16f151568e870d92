/*
 * The boundary at which a client's request becomes a job that the rest of the daemon trusts, as
 * job.h describes. Nothing here has state, touches a buffer's memory or takes a reference.
 */
#pragma once

#include "daemon/server/registry.h"
#include "proto/sortd.pb-c.h"

/* What a sort asks of the server, and not of a back end. All zero for nothing. */
struct terms {
    const struct reservation *reservation;
    struct point wait;
    struct point signal;
};

bool validate_sort(const Sortd__Wire__Sort *sort, const struct registry *registry, struct job *job,
                   struct error *error);
bool validate_copy(const Sortd__Wire__Copy *copy, const struct registry *registry, struct job *job,
                   struct error *error);
bool validate_reserve(const Sortd__Wire__Reserve *reserve, const struct registry *registry,
                      struct job *largest, struct error *error);

bool validate_terms(const Sortd__Wire__Sort *sort, const struct registry *registry,
                    struct terms *terms, struct error *error);
bool validate_signal(const Sortd__Wire__Sort *sort, const struct registry *registry,
                     struct point *signal, struct error *error);
