/*
 * The schedule of a large sort from host memory: most keys are sorted while the last are uploaded,
 * and the two runs are merged while the first results are downloaded. The bus stands still only for
 * the short run's sort.
 */
#pragma once

#include "daemon/gpu/sort/work.h"

bool overlap_suits(const struct work *work);
bool overlap_run(struct work *work, struct error *error);
