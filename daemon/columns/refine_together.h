/*
 * Refines a whole table on all of the host's cores. The longest runs go one word at a time, with
 * every step shared among the workers, and their words are sorted by the back end. Each of the
 * others is left to one worker.
 */
#pragma once

#include "daemon/columns/host_memory.h"
#include "daemon/columns/table.h"

/* The rows that one task of a shared step takes. */
size_t refine_task_rows(const struct cpu_settings *settings);

/* The memory that it needs for its lists. */
uint64_t refine_lists_bytes(const struct cpu_settings *settings, uint64_t row_count);

/* `segments` is a sound private copy of the job's offsets, if it has any. */
bool refine_table(struct table *table, const struct job *job, const uint64_t *segments,
                  struct host_memory *memory, void *lists, struct error *error);
