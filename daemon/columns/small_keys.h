/*
 * Sorts keys of one or two bytes as u32 keys. Each wide key has the small key's ordinal in its high
 * half, which is all that it is sorted by, and the key's own bits in its low half. The rest of the
 * job goes to the back end as it is. On the CPU, the commonest jobs are counted instead.
 * These are the back-end operations for such a job.
 */
#pragma once

#include "daemon/columns/host_memory.h"

bool small_keys_prepare(const struct host_resources *resources, const struct job *largest,
                        uint64_t *scratch_bytes, struct error *error);
bool small_keys_accepts(const struct host_resources *resources, const struct job *job,
                        struct error *error);
bool small_keys_run(const struct host_resources *resources, unsigned lane, const struct job *job,
                    struct outcome *outcome, struct error *error);
