/* One sort, from a job's input to its output, on the calling thread and any idle helpers. */
#pragma once

#include "daemon/cpu/team.h"
#include "daemon/cpu/work.h"

/* The job has at least one key. */
void work_sort(struct work *work, struct team *team);
