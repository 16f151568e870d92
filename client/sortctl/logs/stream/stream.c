/*
 * In each round, every feed that has something and is not far ahead reads a batch into the reorder
 * buffer. The slowest feed then says what is due.
 */
#include "client/sortctl/logs/stream/stream.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "client/sortctl/base/progress.h"
#include "client/sortctl/logs/continuations.h"
#include "client/sortctl/logs/stream/wait.h"
#include "client/sortctl/logs/stream/window.h"

/* The feeds share this much for their batches. More would not stay in the cache. */
#define READ_BYTES (8 * MIB)
#define MAX_FEED_BYTES (4 * MIB)

/* Followed files are polled, since inotify misses what other hosts write to a network share. */
#define FOLLOW_INTERVAL_MS 10
#define FOLLOW_MS_PER_FILE 0.1

struct stream {
    struct pipeline *pipeline;
    const struct logs_options *options;
    struct feed *feeds;
    size_t feed_count;
    size_t feed_bytes;
    struct pollfd *fds;

    struct window window;
    struct record_batch parsed; /* the feed that was read last */
    struct reorder_buffer buffer;
    uint64_t record_count;
    bool is_stopping; /* from the round after a signal, so that what had arrived is read first */
    bool has_ended;
};

/* The stream that is in the middle of reading, for write_held(). */
static struct stream *reading_stream;

static void hold_entries(struct stream *stream, struct feed *feed, const struct log_file *log)
{
    const struct log_file_batch *batch = &log->batch;
    const struct entry_detail *details = entry_details(batch);
    const int64_t *times = entry_times(batch);
    const uint64_t *owners = continuations_owners(log);
    uint64_t ordinal = log->progress.record_count - batch->record_count;
    uint32_t file_number = (uint32_t)batch->file->number;

    stream->buffer.is_interleaved |= owners != NULL;
    reorder_buffer_reserve(&stream->buffer, batch->count, substr_size(file_body(batch->file)));
    for (size_t i = 0; i < batch->count; i++) {
        struct substr lines = entry_lines(batch, i);
        bool is_record = details[i].kind == ENTRY_RECORD;

        if (is_record)
            window_add(&stream->window, feed, times[i]);
        ordinal += is_record;
        feed->record_bytes = (is_record ? 0 : feed->record_bytes) + substr_size(lines);
        if (!logs_options_keep(stream->options, times[i]))
            continue;

        int64_t key = MAX(times[i], stream->window.horizon_ns);
        struct held_entry *entry = reorder_buffer_add(&stream->buffer, key, lines);

        entry->instant_ns = times[i];
        entry->ordinal = (uint32_t)(owners ? owners[i] + 1 : ordinal);
        entry->file_number = file_number;
        entry->is_record = is_record;
        stream->record_count += is_record;
    }
    reorder_buffer_copy_lines(&stream->buffer);
}

static void read_feed(struct stream *stream, struct feed *feed)
{
    const struct text *text = &feed->source.text;

    if (feed == stream->window.slowest || stream->window.slowest_ns > feed->lead_start_ns) {
        feed->lead_start_ns = feed->clock.ns;
        feed->lead_bytes = 0;
    }
    reading_stream = stream;
    feed_read(feed, &stream->parsed);
    reading_stream = NULL;
    for (size_t i = 0; i < text->file_count; i++)
        hold_entries(stream, feed, log_source_logs(&feed->source)[i]);
    feed->lead_bytes += text->size_bytes;
    if (feed->has_ended)
        feed_deinit(feed);
}

static bool may_read(const struct stream *stream, const struct feed *feed)
{
    return !feed->has_ended &&
           (feed == stream->window.slowest || stream->window.slowest_ns > feed->lead_start_ns ||
            feed->lead_bytes < stream->feed_bytes / 2 || feed->source.is_quiet ||
            feed->is_stopping);
}

static double quiet_in_ms(const struct stream *stream, const struct feed *feed)
{
    return feed->last_read_ms + (double)stream->window.length_ns / 1e6 - now_ms();
}

/* Returns whether anything has changed. */
static bool visit_feed(struct stream *stream, struct feed *feed)
{
    feed->is_stopping = stream->is_stopping;
    if (!may_read(stream, feed))
        return false;
    if (feed->is_stopping || feed_is_ready(feed)) {
        if (feed->source.is_quiet) {
            feed->source.is_quiet = false;
            window_update(&stream->window, stream->feeds, stream->feed_count);
        }
        read_feed(stream, feed);
        feed->last_read_ms = now_ms();
        return true;
    }
    if (feed->source.is_quiet || quiet_in_ms(stream, feed) > 0)
        return false;
    feed->source.is_quiet = true;
    if (feed_is_undecided(feed)) {
        read_feed(stream, feed);
        feed->source.is_quiet = !feed_is_ready(feed);
    }
    return true;
}

static void wait_for_feeds(struct stream *stream)
{
    double poll_ms = FOLLOW_INTERVAL_MS + FOLLOW_MS_PER_FILE * (double)stream->feed_count;
    double timeout_ms = INFINITY;
    size_t count = 0;

    for (struct feed *feed = stream->feeds; feed < stream->feeds + stream->feed_count; feed++) {
        if (!may_read(stream, feed))
            continue;
        if (feed->fd >= 0)
            stream->fds[count++] = (struct pollfd){feed->fd, .events = POLLIN};
        else
            timeout_ms = MIN(timeout_ms, poll_ms);
        if (!feed->source.is_quiet)
            timeout_ms = MIN(timeout_ms, quiet_in_ms(stream, feed));
    }
    wait_for_input(stream->fds, count, timeout_ms);
}

static bool next_batch(void *context, struct record_batch *batch)
{
    struct stream *stream = context;

    while (!stream->has_ended) {
        bool is_signalled = wait_is_stopped();
        bool has_changed = is_signalled;

        reorder_buffer_compact(&stream->buffer);
        stream->has_ended = true;
        for (struct feed *feed = stream->feeds; feed < stream->feeds + stream->feed_count; feed++) {
            has_changed |= visit_feed(stream, feed);
            stream->has_ended &= feed->has_ended;
        }
        stream->is_stopping = is_signalled;
        if (!has_changed && !stream->has_ended) {
            wait_for_feeds(stream);
            continue;
        }
        window_update(&stream->window, stream->feeds, stream->feed_count);
        reorder_buffer_take(&stream->buffer, window_last_due(&stream->window), batch);
        window_count_late(&stream->window, &stream->buffer, &batch->records);
        window_report(&stream->window, stream->has_ended);
        batch->precedes_rest = true;
        if (batch->records.count || stream->has_ended)
            return true;
    }
    return false;
}

/* The keyer's sort. The reorder buffer has done the work. */
static struct sort_result sort_batch(const struct keyer *keyer, struct job_runner *runner,
                                     sortd_job job, const struct records *records,
                                     bool keys_suffice)
{
    const struct radix_order *order = keyer->context;

    (void)runner;
    (void)job;
    (void)keys_suffice;
    return (struct sort_result){
        .permutation = {order->positions, sizeof *order->positions, records->count}};
}

/* A pipe cannot be read again, so bad input in one feed must not cost the records that are held. */
static void write_held(void)
{
    struct stream *stream = reading_stream;
    struct record_batch batch = {0};

    if (!stream)
        return;
    reading_stream = NULL;
    reorder_buffer_take(&stream->buffer, INT64_MAX, &batch);

    struct sort_result result = sort_batch(&(struct keyer){.context = &stream->buffer.order}, NULL,
                                           (sortd_job){0}, &batch.records, false);

    writer_write_batch(&stream->pipeline->writer, &batch, &result);
}

static void run(struct stream *stream, struct log_source source)
{
    struct log_list *list = source.list;
    struct keyer keyer = {.context = &stream->buffer.order, .sort = sort_batch};

    stream->feed_count = log_list_count_series(list);
    stream->feeds = allocate(stream->feed_count, sizeof *stream->feeds);
    stream->fds = allocate(stream->feed_count + 1, sizeof *stream->fds);
    stream->feed_bytes = MIN(READ_BYTES / MAX(stream->feed_count, 1), MAX_FEED_BYTES);
    stream->feed_bytes = MAX(stream->feed_bytes, MIN_TEXT_STEP_BYTES);
    for (size_t i = 0; i < stream->feed_count; i++, source.first = source.end) {
        source.end = log_list_series_end(list, source.first);
        feed_init(&stream->feeds[i], source, stream->feed_bytes);
    }
    window_update(&stream->window, stream->feeds, stream->feed_count);
    pipeline_sort(stream->pipeline, next_batch, stream, &keyer, 0);

    stream->pipeline->runner.count = stream->record_count;
    records_deinit(&stream->parsed.records);
    reorder_buffer_deinit(&stream->buffer);
    free(stream->fds);
    free(stream->feeds);
}

void stream_reorder(struct pipeline *pipeline, struct log_list *list,
                    const struct logs_options *options)
{
    struct stream stream = {pipeline, .options = options};
    struct rlimit files;

    /* Every feed may need a descriptor at once. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    progress_stop();
    wait_catch_signals();
    at_quick_exit(write_held);
    window_init(&stream.window, options->window_ns);
    run(&stream, (struct log_source){list, .mode = options->follow ? SOURCE_FOLLOWING : SOURCE_LIVE,
                                     .headers = &pipeline->writer.headers});
}
