/* One job in pieces: its host memory, and the ways to reach the back end. It is one lane's own. */
#pragma once

#include "daemon/pieces/layout.h"

struct split {
    const struct means *means;
    unsigned lane;
    const struct job *job;
    struct layout layout;

    struct block *block;
    struct buffer buffer; /* the block, attached to the back end */

    struct outcome outcome; /* of the pieces so far */
};

/* Keys that are dealt with together. A job's stretches follow one another with no gap. */
struct stretch {
    uint64_t first;
    uint64_t count;

    /* All or one segment, in runs that are merged. Otherwise one piece, which no segment leaves. */
    bool is_long;
};

/* Waits for the memory of running jobs, if it has to. A split stays where it was made. */
bool split_init(struct split *split, const struct means *means, unsigned lane,
                const struct job *job, const struct layout *layout, struct error *error);
void split_deinit(struct split *split);

/* Bytes of the split's own memory; and some elements of its columns there. */
struct array split_array(struct split *split, uint64_t offset_bytes, uint64_t size_bytes);
struct array split_keys(struct split *split, struct columns columns, uint64_t first,
                        uint64_t count);
struct array split_values(struct split *split, struct columns columns, uint64_t first,
                          uint64_t count);

/* Some elements of one of the job's arrays. Those of an absent one are absent. */
struct array array_slice(const struct array *array, uint32_t element_bytes, uint64_t first,
                         uint64_t count);

/* The private offsets; and how many of them lie below a position. */
uint64_t *split_offsets(const struct split *split);
uint64_t split_offsets_below(const struct split *split, uint64_t position);

/* The stretch that starts at 0, or where another ends. */
struct stretch split_stretch_at(const struct split *split, uint64_t first);

/* Does nothing if `to` is absent. */
bool split_copy(struct split *split, const struct array *to, const struct array *from,
                struct error *error);

bool split_sort(struct split *split, const struct job *piece, struct error *error);
