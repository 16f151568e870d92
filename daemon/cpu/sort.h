/* One sort, from a job's input to its output, on the calling thread and any idle helpers. */
#pragma once

#include "daemon/cpu/cpu.h"
#include "daemon/cpu/team.h"

uint64_t sort_scratch_bytes(const struct cpu_settings *settings, const struct job *job);

/* The job has at least one key. scratch is page-aligned, and may hold anything. */
void sort_run(const struct cpu_settings *settings, struct team *team, const struct job *job,
              void *scratch);
