/*
 * A job with columns, from its arrays to its result. These are the back-end operations for it.
 *
 * Columns in host memory are read where they lie, and others are first copied to the host. Nothing
 * is written to the output until the order is complete, so a job that is refused is untouched.
 */
#pragma once

#include "daemon/columns/host_memory.h"

bool table_job_accepts(const struct host_resources *resources, const struct job *job,
                       struct error *error);
bool table_job_run(const struct host_resources *resources, unsigned lane, const struct job *job,
                   struct outcome *outcome, struct error *error);
