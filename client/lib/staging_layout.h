/*
 * Lays out a job's ordinary arrays in one staging buffer, since the daemon sees only buffers.
 * sortd_run() and sortd_reserve() both use this, so a reservation matches the jobs that follow it.
 */
#pragma once

#include "client/lib/job.h"

/* Turns each pointer into one of the client's shared buffers into that buffer, to save a copy. */
void staging_skip_shared(sortd_client *client, struct client_job *job);

/* Sets the job's staging offsets and size. Returns false if all of its arrays are in buffers. */
bool staging_lay_out(struct client_job *job);

/* Whether a device buffer would be faster for them than a shared buffer. */
bool staging_prefers_device(const sortd_client *client, const struct client_job *job);

/* Whether to try a shared buffer after a device buffer gave this result. */
bool staging_may_fall_back(sortd_error error);

/* Creates a buffer of job->staging_bytes. A device buffer goes where the job's other ones are. */
sortd_error staging_new(sortd_client *client, sortd_buffer_kind kind, const struct client_job *job,
                        sortd_buffer **staging);
