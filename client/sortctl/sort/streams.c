/* Each file is read through a buffer of its own, which grows only for a long line. */
#include "client/sortctl/sort/streams.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "client/sortctl/base/escape.h"

#define READ_BYTES (64 * KIB)

/* Descriptors that a merge leaves for its output, its spilled runs and whatever was inherited. */
#define SPARE_DESCRIPTORS 16
#define MIN_FAN_IN 2

struct line_reader {
    struct merge_stream stream;
    struct comparer *comparer;
    struct input input;
    char terminator;
    bool abbreviates; /* else each line's key is 0 */

    /* The buffer holds at least the current line, and the one before it. These are offsets. */
    struct byte_buffer buffer;
    size_t previous;
    size_t current;
    size_t next;
};

static struct substr reader_substr(const struct line_reader *reader, size_t begin, size_t end)
{
    const char *bytes = (const char *)reader->buffer.data;

    return (struct substr){bytes + begin, bytes + end};
}

/* Whatever a pipe has, without waiting for a full buffer. 0 only at the end. */
static size_t read_some(struct input *input, void *to)
{
    size_t got;

    while (!(got = input_read(input, to, READ_BYTES)) && input->waiting)
        poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
    return got;
}

/* Reads more, and ends a last line that has no terminator. False if there is nothing to add. */
static bool refill(struct line_reader *reader)
{
    struct byte_buffer *buffer = &reader->buffer;

    buffer->size -= reader->previous;
    if (reader->previous)
        memmove(buffer->data, buffer->data + reader->previous, buffer->size);
    reader->current -= reader->previous;
    reader->next -= reader->previous;
    reader->previous = 0;

    unsigned char *to = byte_buffer_reserve(buffer, READ_BYTES);
    size_t got = read_some(&reader->input, to);

    if (!got && reader->next < buffer->size)
        to[got++] = (unsigned char)reader->terminator;
    buffer->size += got;
    return got;
}

static struct substr current_line(struct merge_stream *stream, struct region *spare)
{
    const struct line_reader *reader = (const struct line_reader *)stream;

    (void)spare;
    return reader_substr(reader, reader->current, reader->next);
}

static bool read_line(struct merge_stream *stream)
{
    struct line_reader *reader = (struct line_reader *)stream;
    size_t size_bytes = 0;

    reader->previous = reader->current;
    reader->current = reader->next;
    for (;;) {
        struct substr unseen =
            reader_substr(reader, reader->current + size_bytes, reader->buffer.size);
        const char *last = memchr(unseen.begin, reader->terminator, substr_size(unseen));

        size_bytes += (size_t)((last ? last + 1 : unseen.end) - unseen.begin);
        if (size_bytes > MAX_VERBATIM_RECORD_BYTES)
            die(EXIT_REFUSED, "%s: a line is longer than the limit of %zu MiB", reader->input.name,
                MAX_VERBATIM_RECORD_BYTES / MIB);
        if (last)
            break;
        if (!refill(reader))
            return false;
    }
    reader->next = reader->current + size_bytes;
    stream->header.size_bytes = (uint32_t)size_bytes;
    if (reader->abbreviates)
        stream->header.key = abbreviate_line(reader->comparer, current_line(stream, NULL));
    return true;
}

static void reader_open(struct line_reader *reader, const struct sort_options *options,
                        struct comparer *comparer, const char *path)
{
    *reader = (struct line_reader){
        .stream = {read_line, current_line, .header.inexact = true},
        .comparer = comparer,
        .terminator = sort_terminator(options),

        /* -c compares a line only twice, so abbreviating pays only if it saves encoding a key. */
        .abbreviates = !options->check || options->ordering.levels->encode,
    };
    input_open(&reader->input, path);
    reader->input.live = true;
    byte_buffer_reserve(&reader->buffer, READ_BYTES);
}

static void reader_close(struct line_reader *reader)
{
    input_close(&reader->input);
    byte_buffer_deinit(&reader->buffer);
}

/* Orders the line before against the current one, like strcmp(). */
static int compare_neighbours(struct line_reader *reader, uint64_t previous_key)
{
    uint64_t key = reader->stream.header.key;

    if (previous_key != key)
        return previous_key < key ? -1 : 1;
    return compare_lines(reader->comparer, reader_substr(reader, reader->previous, reader->current),
                         current_line(&reader->stream, NULL));
}

/* Scripts get GNU sort's message to the byte. A terminal gets no control characters. */
static void report_disorder(const char *path, uint64_t number, struct substr line)
{
    if (isatty(STDERR_FILENO)) {
        line.end--;
        warning("%s:%" PRIu64 ": disorder: %s", path, number, quote(line).text);
    } else {
        fprintf(stderr, "sort: %s:%" PRIu64 ": disorder: ", path, number);
        fwrite(line.begin, 1, substr_size(line), stderr);
    }
}

bool check_order(const struct sort_options *options, struct comparer *comparer)
{
    struct line_reader reader;
    uint64_t previous_key = 0;
    uint64_t count = 0;
    bool in_order = true;

    reader_open(&reader, options, comparer, options->paths[0]);
    while (in_order && read_line(&reader.stream)) {
        int comparison = count++ ? compare_neighbours(&reader, previous_key) : -1;

        in_order = comparison < 0 || (comparison == 0 && !options->unique);
        previous_key = reader.stream.header.key;
    }
    if (!in_order && options->check == CHECK_AND_REPORT)
        report_disorder(options->paths[0], count, current_line(&reader.stream, NULL));
    reader_close(&reader);
    return in_order;
}

static int compare(const void *comparer, struct substr a, struct substr b)
{
    return compare_lines((struct comparer *)comparer, a, b);
}

static void write_line(const void *unused, struct output_block *block,
                       const struct spill_header *header, struct substr line)
{
    (void)unused;
    (void)header;
    block_write_padded(block, line.begin, substr_size(line));
}

/* How many files to read at once. */
static size_t fan_in(size_t budget_bytes)
{
    size_t descriptors = (size_t)MAX(sysconf(_SC_OPEN_MAX) - SPARE_DESCRIPTORS, 0);

    return MAX(MIN(descriptors, budget_bytes / (2 * READ_BYTES)), MIN_FAN_IN);
}

/* Files that cannot all be open at once are merged in groups, each into a spilled run. */
void merge_files(const struct sort_options *options, struct comparer *comparer,
                 struct record_writer *writer, size_t budget_bytes)
{
    struct spill spill = {budget_bytes, .rules = {compare, comparer, .unique = options->unique}};
    size_t group_size = MIN(fan_in(budget_bytes), options->path_count);
    struct line_reader *readers = allocate(group_size, sizeof *readers);
    struct merge_stream **streams = allocate(group_size, sizeof(struct merge_stream *));

    for (size_t first = 0; first < options->path_count; first += group_size) {
        size_t count = MIN(group_size, options->path_count - first);

        for (size_t i = 0; i < count; i++) {
            reader_open(&readers[i], options, comparer, options->paths[first + i]);
            streams[i] = &readers[i].stream;
        }
        if (count == options->path_count)
            merge_streams(&spill.rules, streams, count, &writer->output, write_line, NULL);
        else
            spill_add_streams(&spill, streams, count);
        for (size_t i = 0; i < count; i++)
            reader_close(&readers[i]);
    }
    if (spill.run_count) {
        spill_reduce(&spill);
        writer_write_merged(writer, &spill);
    }
    spill_deinit(&spill);
    free(streams);
    free(readers);
}
