/*
 * What is worth keeping for one shape of job: its method, its pipelines and its scratch layout. One
 * plan serves a class of counts. The cache is bounded, and any thread may call.
 */
#pragma once

#include "daemon/gpu/sort/method.h"

struct plan {
    /* The shape. */
    struct family *family;
    const struct method *method;
    uint64_t kernels;   /* the method's, and those that the job needs around it */
    uint64_t max_count; /* of keys that the method sorts */

    /* The size of a private copy of those keys, and of their values. */
    uint64_t keys_bytes;
    uint64_t values_bytes;

    /* The control block holds the State, then the table, then the windows. */
    uint64_t table_offset_bytes;
    uint64_t windows_offset_bytes;
    uint64_t control_bytes;
};

/* Keeps each table's rows on cache lines of their own. */
#define TABLE_ALIGNMENT 256

/* The most keys that the method has to sort: all of them, or the candidates for the top. */
uint64_t sorted_count(const struct job *job, const struct shape *shape);

/* The count that a job is planned for. Every job of one reservation has the same plan. */
uint64_t planned_count(const struct job *job);

struct plans;

struct plans *plans_new(struct kernels *kernels, const struct tuning *tuning, struct error *error);
void plans_free(struct plans *plans);

/* The job's plan, but perhaps without its pipelines. Never waits. */
struct plan plans_draft(struct plans *plans, const struct job *job);

/* The job's plan, ready to run. */
bool plans_get(struct plans *plans, const struct job *job, struct plan *plan, bool *cached,
               struct error *error);

uint64_t plans_count(struct plans *plans);
