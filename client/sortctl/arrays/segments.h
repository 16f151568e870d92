/*
 * Offsets that cut an input into segments, each of which is sorted on its own. What lies before the
 * first or from the last on stays where it is. With no offsets, the whole input is one segment.
 */
#pragma once

#include "client/sortctl/base/util.h"

struct segment_list {
    uint64_t *offsets; /* ascending; they may repeat */
    size_t offset_count;
};

/* Reads the --segments file. Dies unless it has an offset, and none is less than the one before. */
struct segment_list segments_read(const char *path);
void segments_deinit(struct segment_list *segments);

/* Dies if an offset lies past this many keys. */
void segments_check_count(const struct segment_list *segments, const char *path, uint64_t count);

/*
 * The segments of positions first to first + count - 1, renumbered from 0. The caller frees them.
 */
struct segment_list segments_slice(const struct segment_list *segments, uint64_t first,
                                   uint64_t count);

/* The first offset above a position, or UINT64_MAX. It identifies the position's segment. */
uint64_t segments_next_offset(const struct segment_list *segments, uint64_t position);

/* Whether a position is among the first count of a segment. There must be offsets. */
bool segments_in_top(const struct segment_list *segments, uint64_t position, uint64_t count);

static inline bool segments_cover(const struct segment_list *segments, uint64_t position)
{
    return !segments->offset_count || (position >= segments->offsets[0] &&
                                       position < segments->offsets[segments->offset_count - 1]);
}
