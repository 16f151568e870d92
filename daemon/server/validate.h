/*
 * The boundary at which a client's request becomes a job that the rest of the daemon trusts, as
 * job.h describes. Nothing here has state, touches a buffer's memory or takes a reference.
 */
#pragma once

#include "daemon/server/registry.h"
#include "proto/sortd.pb-c.h"

bool validate_sort(const Sortd__Wire__Sort *sort, const struct registry *registry, struct job *job,
                   struct error *error);
bool validate_copy(const Sortd__Wire__Copy *copy, const struct registry *registry, struct job *job,
                   struct error *error);
