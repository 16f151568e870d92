/* A pipe is opened at once, but not read until its first bytes show whether it is compressed. */
#include "client/sortctl/logs/stream/feed.h"

#include "client/sortctl/io/codecs.h"

static struct log_location *first_location(const struct feed *feed)
{
    return &feed->source.list->logs[feed->source.first]->location;
}

void feed_init(struct feed *feed, struct log_source source, size_t budget_bytes)
{
    *feed = (struct feed){source, .fd = -1, .last_read_ms = now_ms(), .clock.ns = INT64_MIN};
    log_source_init(&feed->source, budget_bytes);

    struct log_location *location = first_location(feed);

    if (location->is_repeatable || location->opened)
        return;
    location->opened = allocate(1, sizeof *location->opened);
    input_open_live(location->opened, location->path);
    feed->fd = location->opened->fd;
}

/* Nothing is open before a regular file is begun, nor between two files. */
static struct input *current_input(struct feed *feed)
{
    if (!feed->is_started)
        return first_location(feed)->opened;
    return feed->source.text.is_open ? &feed->source.text.input : NULL;
}

bool feed_is_ready(struct feed *feed)
{
    struct input *input = current_input(feed);

    if (!input || input->sized)
        return true;

    struct substr head = input_peek(input, feed->is_started ? 1 : MAX_CODEC_MAGIC_BYTES);

    return !input->waiting || memchr(head.begin, '\n', substr_size(head));
}

bool feed_is_undecided(const struct feed *feed)
{
    const struct text *text = &feed->source.text;

    return text->file_count && text_last(text)->line_count &&
           !log_source_logs(&feed->source)[text->file_count - 1]->progress.detected;
}

void feed_read(struct feed *feed, struct record_batch *batch)
{
    struct input *input = current_input(feed);

    if (input && feed->is_stopping) {
        input->stopping = true;
        feed->source.end = MAX(feed->source.next, feed->source.first + 1);
    }
    feed->is_started = true;
    log_source_next(&feed->source, batch);
    feed->has_ended = feed->source.text.is_last;
}

void feed_deinit(struct feed *feed)
{
    text_abandon(&feed->source.text);
    feed->has_ended = true;
}
