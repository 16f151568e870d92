/*
 * Keeps the count of how busy each back end is, which routing goes by. A task counts from when it
 * is ready until it leaves its lane. The scheduler's lock guards all of this.
 */
#pragma once

#include "daemon/sched/task.h"

void loads_add(struct loads *loads, const struct task *task);
void loads_remove(struct loads *loads, const struct task *task);

/* Counts a job that the client has yet to send, until it is dropped. A client has one at most. */
void loads_expect(struct loads *loads, struct sched_client *client, unsigned device,
                  uint64_t size_bytes);
void loads_drop_expected(struct loads *loads, struct sched_client *client);
