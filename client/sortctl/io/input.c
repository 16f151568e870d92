/* Reads regular files with pread() on all cores, and anything else as a stream. */
#include "client/sortctl/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/parallel.h"
#include "client/sortctl/base/progress.h"
#include "client/sortctl/io/output.h"

/* Smaller files are read as streams, since those in /proc and /sys misstate their size. */
#define MIN_SIZED_BYTES (64 * KIB)
#define MIN_THREAD_PIECE_BYTES (512 * KIB)
#define MAX_THREAD_PIECE_BYTES (4 * MIB)
#define STREAM_PIECE_BYTES MIB

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

static void open_with_flags(struct input *input, const char *path, int flags)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat status;

    *input = (struct input){
        .name = input_name(path),
        .fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags),
    };
    if (input->fd < 0 || fstat(input->fd, &status))
        die_errno(input->name);

    input->modified_s = S_ISREG(status.st_mode) ? status.st_mtime : time(NULL);

    off_t offset = S_ISREG(status.st_mode) ? lseek(input->fd, 0, SEEK_CUR) : -1;

    if (offset >= 0 && status.st_size - offset > (off_t)MIN_SIZED_BYTES) {
        input->sized = true;
        input->offset = (uint64_t)offset;
        input->end = (uint64_t)status.st_size;
        input->version = file_version_take(input->fd, &status, input->name);
        lseek(input->fd, status.st_size, SEEK_SET); /* Others that share stdin see it consumed. */
    } else if (S_ISFIFO(status.st_mode)) {
        fcntl(input->fd, F_SETPIPE_SZ, (int)STREAM_PIECE_BYTES);
    } else if (isatty(input->fd)) {
        progress_stop(); /* No progress line while reading a terminal: it would erase what the user
                            types. */
    }
}

void input_open(struct input *input, const char *path)
{
    open_with_flags(input, path, 0);
}

void input_open_live(struct input *input, const char *path)
{
    open_with_flags(input, path, O_NONBLOCK);
    input->live = true;
}

void input_wrap(struct input *input, struct input_filter *filter, struct input *inner)
{
    *inner = *input;
    *input = (struct input){inner->name, -1, inner->modified_s, .filter = filter};
}

void input_close(struct input *input)
{
    if (input->filter)
        input->filter->free(input->filter);
    else
        close(input->fd);
    input->filter = NULL;
    input->fd = -1;
}

uint64_t input_unread_bytes(const struct input *input)
{
    return input->end - input->offset;
}

void input_read_at(const struct input *input, void *to, uint64_t skip_bytes, size_t size_bytes)
{
    for (size_t done = 0; done < size_bytes;) {
        off_t offset = (off_t)(input->offset + skip_bytes + done);
        ssize_t got = pread(input->fd, (char *)to + done, size_bytes - done, offset);

        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            die(EXIT_REFUSED, "%s: the file shrank while it was being read", input->name);
        else if (errno != EINTR)
            die_errno(input->name);
    }
    progress_add(size_bytes);
}

/* Stdin is shared with other processes, so it is polled, and never made non-blocking. */
static size_t read_descriptor(struct input *input, char *to, size_t size_bytes)
{
    struct pollfd readable = {.fd = input->fd, .events = POLLIN};

    while (!input->live || poll(&readable, 1, 0) > 0) {
        ssize_t got = read(input->fd, to, size_bytes);

        if (got >= 0) {
            progress_add((size_t)got);
            return (size_t)got;
        }
        if (errno == EAGAIN && !input->live)
            poll(&readable, 1, -1);
        else if (errno != EAGAIN && errno != EINTR)
            die_errno(input->name);
    }
    input->waiting = true;
    return 0;
}

static size_t read_filter(struct input *input, char *to, size_t size_bytes)
{
    size_t got = input->filter->read(input->filter, to, size_bytes);

    input->waiting = !got && input->filter->waiting;
    return got;
}

static size_t read_stream(struct input *input, char *to, size_t size_bytes)
{
    size_t done = 0;

    input->waiting = false;
    input->ended |= input->stopping && !input->in_line;
    while (done < size_bytes && !input->ended && !input->waiting) {
        size_t wanted = input->stopping ? 1 : size_bytes - done;
        size_t got = (input->filter ? read_filter : read_descriptor)(input, to + done, wanted);

        done += got;
        if (got)
            input->in_line = to[done - 1] != '\n';
        input->waiting &= !input->stopping;
        input->ended = got ? input->stopping && !input->in_line : !input->waiting;
    }
    return done;
}

struct substr input_peek(struct input *input, size_t size_bytes)
{
    size_t have = input->peeked_size;

    if (input->sized) {
        have = MIN(size_bytes, input_unread_bytes(input));
        input_read_at(input, input->peeked, 0, have);
    } else if (have < size_bytes) {
        have += read_stream(input, input->peeked + have, size_bytes - have);
        input->peeked_size = have;
    }
    return (struct substr){input->peeked, input->peeked + MIN(have, size_bytes)};
}

bool input_starts_with(struct input *input, const char *magic, size_t size_bytes)
{
    struct substr head = input_peek(input, size_bytes);

    return substr_size(head) == size_bytes && memcmp(head.begin, magic, size_bytes) == 0;
}

struct input_read_request {
    const struct input *input;
    char *to;
};

static void read_piece(void *context, size_t begin, size_t end)
{
    const struct input_read_request *request = context;

    input_read_at(request->input, request->to + begin, begin, end - begin);
}

static void end_after_line(struct input *input)
{
    uint64_t size_bytes = 0;

    for (char byte = 0; byte != '\n' && size_bytes < input_unread_bytes(input); size_bytes++)
        input_read_at(input, &byte, size_bytes, 1);
    input->end = input->offset + size_bytes;
}

size_t input_read(struct input *input, void *to, size_t size_bytes)
{
    if (input->sized && input->stopping)
        end_after_line(input);
    if (input->sized) {
        size_bytes = MIN(size_bytes, input_unread_bytes(input));

        size_t share_bytes = MAX(howmany(size_bytes, parallel_threads()), MIN_THREAD_PIECE_BYTES);

        parallel_for(size_bytes, MIN(share_bytes, MAX_THREAD_PIECE_BYTES), read_piece,
                     &(struct input_read_request){input, to});
        if (size_bytes)
            file_version_check(&input->version, input->fd, true, input->name);
        input->offset += size_bytes;
        return size_bytes;
    }

    size_t early = MIN(size_bytes, input->peeked_size);

    memcpy(to, input->peeked, early);
    input->peeked_size -= early;
    memmove(input->peeked, input->peeked + early, input->peeked_size);
    return early + read_stream(input, (char *)to + early, size_bytes - early);
}

uint64_t input_skip_rest(struct input *input)
{
    uint64_t size_bytes = input_unread_bytes(input);
    char piece[64 * KIB];

    input->offset = input->end;
    for (size_t got; (got = input_read(input, piece, sizeof piece));)
        size_bytes += got;
    return size_bytes;
}

size_t input_load(struct input *input, struct region *region, size_t offset_bytes,
                  size_t limit_bytes)
{
    size_t done = 0;
    size_t got;

    do {
        size_t piece = input->sized ? input_unread_bytes(input) : STREAM_PIECE_BYTES;

        piece = MIN(piece, limit_bytes - done);
        region_reserve(region, offset_bytes + done + piece);
        got = input_read(input, region->data + offset_bytes + done, piece);
        done += got;
    } while (got && !input->waiting);
    return done;
}

/* Reads a stream, and keeps a copy of it, which takes the stream's place at the end. */
struct input_tee {
    struct input_filter filter; /* first, so that a pointer to it is one to this struct */
    struct substr read_last;    /* what is left of it */
    size_t read_last_bytes;
    struct input *stream;
    struct output copy;
    uint64_t copied_bytes;
};

static size_t read_tee(struct input_filter *filter, char *to, size_t size_bytes)
{
    struct input_tee *tee = (struct input_tee *)filter;
    size_t got = MIN(size_bytes, substr_size(tee->read_last));

    if (got) {
        memcpy(to, tee->read_last.begin, got);
        tee->read_last.begin += got;
    } else {
        got = input_read(tee->stream, to, size_bytes);
    }
    output_write(&tee->copy, to, got);
    tee->copied_bytes += got;
    return got;
}

static void free_tee(struct input_filter *filter)
{
    struct input_tee *tee = (struct input_tee *)filter;
    struct input *stream = tee->stream;

    input_close(stream);
    *stream = (struct input){stream->name,
                             tee->copy.fd,
                             stream->modified_s,
                             .sized = true,
                             .offset = tee->read_last_bytes,
                             .end = tee->copied_bytes};
    free(tee);
}

void input_duplicate(struct input *input, struct substr read_last, struct input *second)
{
    if (!input->sized) {
        struct input_tee *tee = allocate(1, sizeof *tee);

        *tee = (struct input_tee){
            {read_tee, .free = free_tee}, read_last, substr_size(read_last), .stream = input};
        output_open_scratch(&tee->copy);
        *second = (struct input){input->name, -1, input->modified_s, .filter = &tee->filter};
        return;
    }
    *second = *input;
    second->offset -= substr_size(read_last);
    second->fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
    if (second->fd < 0)
        die_errno(input->name);
}
