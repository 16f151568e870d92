/* Threads that help whichever lanes have work to share. Any thread may call team_run(), at once. */
#pragma once

#include <stddef.h>

#include "daemon/error.h"

struct team;

/* No two tasks of one team_run() hold the same seat at once, so a seat can own a workspace. */
typedef void team_task_fn(void *context, unsigned seat, size_t task);

struct team *team_new(unsigned helper_count, struct error *error);
void team_free(struct team *team);

/* Its helpers and the caller. */
unsigned team_size(const struct team *team);

/*
 * Runs tasks 0 to task_count - 1 and returns when all have ended. The caller works in seat 0, and
 * idle helpers take the others, so a busy team slows a job but never blocks it.
 */
void team_run(struct team *team, unsigned seat_count, size_t task_count, team_task_fn *run,
              void *context);
