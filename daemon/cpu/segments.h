/* Sorts each segment of a job on its own, with all seats busy whatever their sizes. */
#pragma once

#include "daemon/cpu/team.h"
#include "daemon/cpu/work.h"

/* Refuses the job unless this private copy of its offsets is sound. */
bool segments_check(const struct job *job, const uint64_t *offsets, struct team *team,
                    struct error *error);

/* Fails only over a bad offset, before it has written anything. */
bool segments_sort(const struct work *work, struct team *team, struct error *error);
