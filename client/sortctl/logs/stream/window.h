/*
 * The rule of --window: which records are due, and which were late.
 *
 * The horizon is the slowest feed's clock less the window, and it never goes back. A record that is
 * already behind it when it comes is sorted as if it were on it. So a batch comes out just as it
 * would if each record were written the moment that it was due.
 */
#pragma once

#include "client/sortctl/logs/stream/feed.h"
#include "client/sortctl/logs/stream/reorder_buffer.h"

struct window {
    int64_t length_ns;
    int64_t far_ns; /* one record that is further ahead does not move a clock */
    int64_t horizon_ns;
    int64_t latest_ns; /* of all clocks */

    /* As of the last update: the slowest feed that holds the others back, and the slowest other. */
    const struct feed *slowest;
    int64_t slowest_ns;
    int64_t runner_up_ns;

    int64_t written_ns;
    uint64_t late_count;
    uint64_t reported_count;
    double reported_ms;
};

void window_init(struct window *window, int64_t length_ns);

/* Looks at all the clocks. Afterwards, slowest is NULL if every feed is quiet or has ended. */
void window_update(struct window *window, struct feed *feeds, size_t count);

/* The last key that is due. */
static inline int64_t window_last_due(const struct window *window)
{
    return window->slowest ? window->horizon_ns : INT64_MAX;
}

/* Notes a record that a feed has read. */
void window_add(struct window *window, struct feed *feed, int64_t instant_ns);

/* Counts the late records in the batch that was taken last. */
void window_count_late(struct window *window, const struct reorder_buffer *buffer,
                       const struct records *taken);

/* Prints that count if it has grown: at the end, and otherwise at most once a minute. */
void window_report(struct window *window, bool at_end);
