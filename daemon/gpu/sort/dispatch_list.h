/*
 * The dispatches of one sort, in order, and their recording into command buffers. Each sees all
 * that the ones before it wrote, unless they share a barrier. A list belongs to one lane's thread.
 */
#pragma once

#include "daemon/gpu/gpu_timer.h"
#include "daemon/gpu/sort/pipelines.h"
#include "shaders/abi.h"

/* Enough for bitonic on the most keys, and the checks and copies around it. */
#define MAX_DISPATCHES 288

/* Keeps a strip's loops within what lavapipe allows. */
#define MAX_STRIP_TILES 32

struct dispatch {
    enum kernel kernel;
    uint32_t keys;  /* the most that it goes through */
    uint32_t parts; /* dispatches of some rows each, so that none passes submission_keys */
    Grid grid;      /* with room for the most work that it may have */
    struct location exact_grid; /* if an earlier kernel writes one */
    Push push;
    bool shares_barrier; /* with the next one, which does not depend on it */
};

/* Settings that steer a sort onto its rarer paths, so that the self-test can take those too. */
struct path_switches {
    uint32_t coarse_passes; /* hybrid's, or 0 to let the keys decide */
    uint32_t dispatch_keys; /* a dispatch of more is cut into parts; 0 for no limit */
    uint32_t split_bits;    /* the most at a level of the sample sort */
    uint32_t trial_from;    /* the count from which hybrid tries its bins on a few chunks first */
    uint32_t packing_from;  /* and that from which a plain sweep may pack its keys */
    bool always_splits;
    bool recounts;      /* each look-back treats the tile before its own as late */
    bool splits_finely; /* the sample sort has the strips and the last level of the largest jobs */
};

static inline bool arrays_are_same(Arrays a, Arrays b)
{
    return a.keys == b.keys && a.values == b.values;
}

struct dispatch_list {
    const struct tuning *tuning;
    const struct pipeline_set *set;
    struct path_switches switches;
    uint32_t bit_low;      /* the lowest of the bits that the sort order depends on */
    uint32_t key_bits;     /* and how many they are */
    struct location state; /* where push.state_address points */

    /* The parts of a method's scratch that follow the State. */
    uint64_t statuses_address;
    uint64_t windows_address;
    uint64_t chunks_address;
    uint64_t levels_address;

    uint64_t verdict_address; /* a word of host memory; see struct method's add_remainder() */

    /* For the dispatches that are added next. */
    Push push;
    Arrays output; /* push.buffers.to, or else arrays that a method with has_output only writes */
    uint32_t keys; /* the most that each goes through */

    struct dispatch *dispatches; /* room for MAX_DISPATCHES */
    size_t count;
    size_t lag; /* in a batch, how many dispatches later than the others' its first one runs */
};

/* How many workgroups give each thread STREAM_KEYS_PER_THREAD of these keys. */
uint32_t stream_blocks_in(const struct dispatch_list *list, uint32_t count);

/* The same for the portable kernels, whose workgroups have another size. */
uint32_t portable_blocks_in(const struct dispatch_list *list, uint32_t count);

/* How many workgroups of a merge write this many keys. */
uint32_t merge_blocks_in(const struct dispatch_list *list, uint32_t count);

/* The most strips that this many keys, or fewer, are cut into. */
uint32_t strips_for(uint64_t count, const struct tuning *tuning, const struct tile_sizes *sizes);

/* The size of a table of counts for them. */
uint64_t strip_table_bytes(uint64_t strips, uint32_t rows);

/* Makes the next dispatches cut push.count keys into even strips. */
void dispatch_list_share_evenly(struct dispatch_list *list);

void dispatch_list_add(struct dispatch_list *list, enum kernel kernel, uint32_t groups);

/* Adds enough workgroups to fill the device, for a kernel that loops over this many pieces. */
void dispatch_list_add_looping(struct dispatch_list *list, enum kernel kernel, uint64_t pieces);

/* Adds a dispatch whose grid an earlier kernel writes, at this offset in the State. */
void dispatch_list_add_indirect(struct dispatch_list *list, enum kernel kernel, uint32_t max_groups,
                                size_t grid_offset);

/* Has the dispatch that was added last take a grid that an earlier kernel writes, if it can. */
void dispatch_list_use_grid(struct dispatch_list *list, struct location grid);

/* Gives the dispatch that was added last the output, in place of push.buffers.to. */
void dispatch_list_end_in_output(struct dispatch_list *list);

/* Adds a copy of push.count keys and their values from push.buffers.from to push.buffers.to. */
void dispatch_list_add_copy(struct dispatch_list *list);

/* The dispatches from index `first` on do not depend on one another, so one barrier will do. */
void dispatch_list_share_barrier(struct dispatch_list *list, size_t first);

/*
 * The dispatches from index `second` on do not depend on those from `first` up to it. This pairs
 * them off, so that they share their barriers, which take longer than a dispatch with no work.
 */
void dispatch_list_interleave(struct dispatch_list *list, size_t first, size_t second);

/*
 * Records and empties the lists of unrelated sorts, interleaved: the first dispatch of each, one
 * barrier, the second of each, and so on. That way small sorts fill the device together.
 */
bool dispatch_lists_record(struct dispatch_list *const *lists, size_t count,
                           struct command_stream *stream, struct gpu_timer *timer,
                           struct error *error);
