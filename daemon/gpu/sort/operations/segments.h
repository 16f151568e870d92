/* The steps of a segmented sort, which a top-k with segments shares. */
#pragma once

#include "daemon/gpu/sort/operations/segment_classes.h"

void segments_extend_plan(struct plan *plan, const struct job *job, const struct tuning *tuning);

/* Sorts the listed segments from `from` into `to`, but for those that a plan has sorted. */
bool segments_add_sorts(struct gpu_job *sort, const struct segments_layout *layout,
                        const SegmentClasses *classes, struct error *error);
