/* Checks a job's segment offsets on the GPU, and lists the segments by size. */
#pragma once

#include "daemon/gpu/sort/gpu_job.h"

/* Of SCRATCH_OPERATION, which starts with the SegmentClasses. The rest is at these offsets. */
struct segments_layout {
    SegmentClasses classes; /* its first value, but with each list's offset for its address */
    uint64_t heads_bytes;   /* these and the strips start as zeros */
    uint64_t strips_bytes;
    uint64_t table_bytes;
    uint64_t starts_bytes; /* for a top-k: where each segment starts in the output */
    uint64_t sums_bytes;   /* and the table of their sums */
    uint64_t size_bytes;
};

struct segments_layout segments_layout_of(const struct job *job, const struct plan *plan,
                                          const struct tuning *tuning);

/* Medium segments are sorted as chunks if the method needs subgroups anyway, or else by bitonic. */
static inline bool segments_use_chunks(const struct plan *plan)
{
    return algorithm_needs_subgroups(plan->method->algorithm);
}

/* The most keys in a segment of this medium class; or 0 if the plan does not use it. */
uint32_t segments_max_keys(unsigned size_class, const struct plan *plan);

uint64_t segments_address(const struct gpu_job *sort, uint64_t offset_bytes);

/* Gives the next dispatches all the keys, the SegmentClasses, and the bitmap of segment starts. */
void segments_use_classes(struct gpu_job *sort, const struct segments_layout *layout);

bool segments_add_classify(struct gpu_job *sort, const struct segments_layout *layout,
                           struct error *error);

/* Refuses the first bad offset that the classes name, with ERROR_INVALID. */
bool segments_check_offsets(struct gpu_job *sort, const SegmentClasses *classes,
                            struct error *error);
