/* How large one job's pieces are, and where its parts lie in the host memory that it borrows. */
#pragma once

#include "common/thread_pool.h"
#include "daemon/cpu/arena.h"

/* The back end that sorts each piece, and the host memory and threads for the rest of the work. */
struct piece_resources {
    struct backend *backend;
    struct arena *arena;
    struct thread_pool *pool;
};

/* The offsets of an array of keys and of the array of their values. */
struct pair_offsets {
    uint64_t keys_bytes;
    uint64_t values_bytes;
};

struct piece_layout {
    uint64_t piece_count; /* the most keys that the back end is given at once */
    uint64_t kept_count;  /* of a full piece's result, which for a top-k may be fewer */
    bool is_smallest;     /* the pieces cannot be made smaller */

    /* Offsets in the host memory, and then its size. */
    struct pair_offsets runs;
    struct pair_offsets piece;
    uint64_t offsets_bytes;
    uint64_t piece_offsets_bytes;
    uint64_t selector_bytes;
    uint64_t size_bytes;
};

/* Quick. Fails if the back end or the host lacks the memory even for a job in pieces. */
bool layout_choose(const struct piece_resources *resources, const struct job *job,
                   uint64_t max_piece_count, struct piece_layout *layout, struct error *error);

/* A plain sort of `count` keys in the job's order, with no arrays yet. */
struct job layout_piece_of(const struct job *job, uint64_t count);

/* Whether each piece is a top-k. A top-k with segments sorts its pieces in full. */
static inline bool layout_has_top_pieces(const struct job *job)
{
    return job->is_top && !job->segments.buffer;
}
