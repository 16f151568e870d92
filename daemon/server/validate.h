/*
 * The boundary at which a client's request becomes a job that the rest of the daemon trusts, as
 * job.h describes. Nothing here has state, touches a buffer's memory or takes a reference.
 */
#pragma once

#include "daemon/server/handle_table.h"
#include "proto/sortd.pb-c.h"

/* What a sort asks of the server, and not of a back end. */
struct job_options {
    const struct reservation *reservation;
    struct semaphore_point wait;
    struct semaphore_point signal;
    unsigned device; /* for a job in host memory */
};

/* The job points to `columns` if it has any. */
bool validate_sort(const Sortd__Wire__Sort *sort, const struct handle_table *handles,
                   struct column columns[MAX_COLUMNS], struct job *job, struct error *error);
bool validate_copy(const Sortd__Wire__Copy *copy, const struct handle_table *handles,
                   struct job *job, struct error *error);
bool validate_reserve(const Sortd__Wire__Reserve *reserve, const struct handle_table *handles,
                      struct job *largest, struct error *error);

/* Gives ANY_DEVICE for none. */
bool validate_device(const Sortd__Wire__Device *wire, const struct backends *backends,
                     unsigned *device, struct error *error);

/* All but the device. */
bool validate_options(const Sortd__Wire__Sort *sort, const struct handle_table *handles,
                      struct job_options *options, struct error *error);
bool validate_signal(const Sortd__Wire__Sort *sort, const struct handle_table *handles,
                     struct semaphore_point *signal, struct error *error);
