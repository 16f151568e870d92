/* The second pass, which writes all of a job's output and reads none of its input. */
#pragma once

#include "daemon/pieces/split.h"

/* It follows runs_sort(). An error is never a refusal. */
bool merge_runs(struct split *split, struct error *error);
