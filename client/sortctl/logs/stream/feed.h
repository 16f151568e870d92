/* One source of a stream: a pipe, or a file and its rotated siblings. Reading it never waits. */
#pragma once

#include "client/sortctl/logs/source.h"

/* How far in time a feed has come. */
struct feed_clock {
    bool is_set;
    int64_t ns; /* INT64_MIN until it is set */

    /* The last record was the first, or far ahead. It counts if the next one agrees. */
    bool has_jumped;
    int64_t jump_ns;
};

struct feed {
    struct log_source source;
    int fd; /* to wait for; -1 unless it is a pipe or the like */
    bool is_started;
    bool has_ended;
    bool is_stopping;
    double last_read_ms;
    struct feed_clock clock;

    /* For the stream, which keeps a feed from running far ahead of the others. */
    int64_t lead_start_ns;
    size_t lead_bytes;
    size_t record_bytes; /* of its last record so far */
};

/* The feed of the series that starts with this file. It must not move. */
void feed_init(struct feed *feed, struct log_source source, size_t budget_bytes);

/* Whether it has more bytes, or its end, to be read at once. */
bool feed_is_ready(struct feed *feed);

/* Whether it has lines that were not yet made records, for want of more to judge them by. */
bool feed_is_undecided(const struct feed *feed);

/* Reads a batch of what has arrived. After the last, call feed_deinit(). */
void feed_read(struct feed *feed, struct record_batch *batch);
void feed_deinit(struct feed *feed);

/* Moves the clock on to a record's instant, unless that alone is more than far_ns ahead. */
static inline void feed_clock_advance(struct feed_clock *clock, int64_t ns, int64_t far_ns)
{
    bool jumps = !clock->is_set || (__int128)ns - clock->ns > far_ns;

    if (jumps && clock->has_jumped) {
        clock->is_set = true;
        clock->ns = MIN(clock->jump_ns, ns);
        ns = MAX(clock->jump_ns, ns);
        jumps = (__int128)ns - clock->ns > far_ns;
    }
    clock->has_jumped = jumps;
    clock->jump_ns = ns;
    if (!jumps)
        clock->ns = MAX(clock->ns, ns);
}
