/* The operations, each a struct operation in a file of this folder. */
#pragma once

#include "daemon/gpu/sort/plan.h"

extern const struct operation sort_operation;
extern const struct operation indirect_operation;
extern const struct operation segments_operation;
extern const struct operation segment_tops_operation;
extern const struct operation top_k_operation;

/* A top-k's indirect count has been read by the host before this is asked. */
static inline const struct operation *operation_of(const struct job *job)
{
    if (job->segments.buffer)
        return job->is_top ? &segment_tops_operation : &segments_operation;
    if (job->is_top)
        return &top_k_operation;
    return job->count_source.buffer ? &indirect_operation : &sort_operation;
}
