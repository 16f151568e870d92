/* What a task's result must be: noted while its block holds the input, checked after each run. */
#pragma once

#include "tests/bench/sorter.h"

struct check;

struct check *check_new(const struct task *task);
void check_free(struct check *check);

/* NULL if the block holds the right result, else what is wrong. */
const char *check_result(const struct check *check);
