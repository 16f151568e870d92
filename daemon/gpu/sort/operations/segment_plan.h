/*
 * Sorts segments in one submission, where a kernel can plan them. That saves a small job much of
 * its time, which would go on the host's wait for the lists of segments.
 */
#pragma once

#include "daemon/gpu/sort/operations/segment_classes.h"

/*
 * Runs what was added, and reads the classes. ERROR_INVALID refuses a bad offset.
 *
 * If classes->is_complete, the same submission has also sorted the segments, and written the
 * outputs that kernels can reach. Otherwise the caller must do that, but for the segments that the
 * classes say are sorted. With `needs_filter`, none is sorted unless the filter of a top-k has run.
 */
bool segments_try_plan(struct gpu_job *sort, const struct segments_layout *layout,
                       bool needs_filter, SegmentClasses *classes, struct error *error);
