/* Each record may move the horizon, as far as the other feeds' clocks at the last update allow. */
#include "client/sortctl/logs/stream/window.h"

#include <inttypes.h>

#include "client/sortctl/logs/calendar.h"

#define MIN_FAR_NS (600 * SECOND_NS)
#define FAR_WINDOWS 10
#define MAX_PAUSE_NS (DAY_NS / 2)
#define REPORT_INTERVAL_MS 60000

/* A feed whose record has grown to this size holds no other back, so memory stays bounded. */
#define MAX_HELD_RECORD_BYTES (16 * MIB)

void window_init(struct window *window, int64_t length_ns)
{
    *window = (struct window){
        length_ns,
        MAX(clamp_ns((__int128)length_ns * FAR_WINDOWS), MIN_FAR_NS),
        .horizon_ns = INT64_MIN,
        .latest_ns = INT64_MIN,
        .written_ns = INT64_MIN,
        .reported_ms = now_ms(),
    };
}

static void advance_horizon(struct window *window, int64_t clock_ns)
{
    window->horizon_ns = MAX(window->horizon_ns, clamp_ns((__int128)clock_ns - window->length_ns));
}

/*
 * A record far ahead of its feed's clock normally moves it only if the next record agrees. It does
 * so alone if it is near the present time. So does one in the past, if it is a quiet feed's first
 * record, or if it is at most MAX_PAUSE_NS ahead and nothing has arrived after it.
 */
static void settle_jump(const struct window *window, struct feed *feed)
{
    struct feed_clock *clock = &feed->clock;
    int64_t ahead_ns = clamp_ns(clock->jump_ns - (__int128)time(NULL) * SECOND_NS);

    if (!clock->has_jumped || ahead_ns > MIN_FAR_NS)
        return;

    bool is_pause = clock->is_set && feed->source.text.input.waiting &&
                    clamp_ns((__int128)clock->jump_ns - clock->ns) <= MAX_PAUSE_NS;

    if (ahead_ns >= -window->far_ns || is_pause || (!clock->is_set && feed->source.is_quiet))
        *clock = (struct feed_clock){true, .ns = clock->jump_ns};
}

void window_update(struct window *window, struct feed *feeds, size_t count)
{
    bool any_is_set = false;

    window->slowest = NULL;
    window->slowest_ns = window->runner_up_ns = INT64_MAX;
    for (struct feed *feed = feeds; feed < feeds + count; feed++) {
        settle_jump(window, feed);
        window->latest_ns = MAX(window->latest_ns, feed->clock.ns);
        if (feed->has_ended || feed->source.is_quiet || feed->record_bytes > MAX_HELD_RECORD_BYTES)
            continue;

        /* A first record alone can hold the others back, though it cannot move the horizon. */
        int64_t ns =
            !feed->clock.is_set && feed->clock.has_jumped ? feed->clock.jump_ns : feed->clock.ns;

        any_is_set |= feed->clock.is_set;
        window->runner_up_ns = MIN(window->runner_up_ns, MAX(ns, window->slowest_ns));
        if (!window->slowest || ns < window->slowest_ns) {
            window->slowest = feed;
            window->slowest_ns = ns;
        }
    }
    if (!window->slowest)
        window->horizon_ns = MAX(window->horizon_ns, window->latest_ns);
    else if (any_is_set)
        advance_horizon(window, MIN(window->slowest_ns, window->latest_ns));
}

void window_add(struct window *window, struct feed *feed, int64_t instant_ns)
{
    int64_t others_ns = feed == window->slowest ? window->runner_up_ns : window->slowest_ns;

    feed_clock_advance(&feed->clock, instant_ns, window->far_ns);
    advance_horizon(window, MIN(feed->clock.ns, others_ns));
}

void window_count_late(struct window *window, const struct reorder_buffer *buffer,
                       const struct records *taken)
{
    int64_t written_ns = window->written_ns;

    for (size_t rank = 0; rank < taken->count; rank++) {
        size_t position = buffer->order.positions[rank];
        int64_t ns = (int64_t)taken->words[position];

        if (ns < written_ns)
            window->late_count += reorder_buffer_taken(buffer, position)->is_record;
        else if (ns <= window->horizon_ns) /* Else it is far in the future. */
            written_ns = ns;
    }
    window->written_ns = written_ns;
}

void window_report(struct window *window, bool at_end)
{
    bool is_one = window->late_count == 1;

    if (window->late_count == window->reported_count ||
        (!at_end && now_ms() - window->reported_ms < REPORT_INTERVAL_MS))
        return;
    warning("warning: %" PRIu64 " %s too late for --window%s, and %s written out of order",
            window->late_count, is_one ? "record came" : "records came", at_end ? "" : " so far",
            is_one ? "was" : "were");
    window->reported_count = window->late_count;
    window->reported_ms = now_ms();
}
