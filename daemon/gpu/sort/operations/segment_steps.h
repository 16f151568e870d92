/* The dispatches that sort segments together from `from` into `to`, and deliver a job's result. */
#pragma once

#include "daemon/gpu/sort/operations/segment_classes.h"

void segments_add_tiny(struct gpu_job *sort, const struct segments_layout *layout);

/* Sorts the first `count` segments in the list of this class. */
void segments_add_medium(struct gpu_job *sort, const struct segments_layout *layout,
                         unsigned size_class, uint32_t count);

/* These two sort the long segments: at most `count` of them, with at most `keys` in all. */
void segments_add_strips(struct gpu_job *sort, const struct segments_layout *layout, uint32_t count,
                         uint32_t keys);
void segments_add_passes(struct gpu_job *sort, const struct segments_layout *layout, uint32_t count,
                         uint32_t keys);

/*
 * Takes each segment's top, and makes indices count within segments, if the job asks for either and
 * that is not done yet.
 */
void segments_add_delivery(struct gpu_job *sort);
