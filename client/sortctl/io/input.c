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
#define THREAD_PIECE_BYTES (4 * MIB)
#define STREAM_PIECE_BYTES MIB

const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

void input_open(struct input *input, const char *path)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat status;

    *input = (struct input){
        .name = input_name(path),
        .fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY),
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

static size_t read_stream(struct input *input, char *to, size_t size_bytes)
{
    size_t done = 0;

    while (done < size_bytes && !input->ended) {
        ssize_t got = input->filter ? (ssize_t)input->filter->read(input->filter, to + done,
                                                                   size_bytes - done)
                                    : read(input->fd, to + done, size_bytes - done);

        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            input->ended = true;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            die_errno(input->name);
    }
    progress_add(input->filter ? 0 : done);
    return done;
}

bool input_starts_with(struct input *input, const char *magic, size_t size_bytes)
{
    size_t have = input->peeked_size;

    if (input->sized) {
        have = MIN(size_bytes, input_unread_bytes(input));
        input_read_at(input, input->peeked, 0, have);
    } else if (have < size_bytes) {
        have += read_stream(input, input->peeked + have, size_bytes - have);
        input->peeked_size = have;
    }
    return have >= size_bytes && memcmp(input->peeked, magic, size_bytes) == 0;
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

size_t input_read(struct input *input, void *to, size_t size_bytes)
{
    if (input->sized) {
        size_bytes = MIN(size_bytes, input_unread_bytes(input));
        parallel_for(size_bytes, THREAD_PIECE_BYTES, read_piece,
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
    } while (got);
    return done;
}

static void copy_to_temporary_file(struct input *input, struct substr read_last)
{
    struct input copy = {input->name, .modified_s = input->modified_s, .sized = true};
    char *piece = allocate(STREAM_PIECE_BYTES, 1);
    struct output scratch;
    size_t got;

    output_open_scratch(&scratch);
    output_write(&scratch, read_last.begin, substr_size(read_last));
    copy.fd = scratch.fd;
    copy.offset = copy.end = substr_size(read_last);
    while ((got = input_read(input, piece, STREAM_PIECE_BYTES))) {
        output_write(&scratch, piece, got);
        copy.end += got;
    }
    free(piece);
    input_close(input);
    *input = copy;
}

void input_duplicate(struct input *input, struct substr read_last, struct input *second)
{
    if (!input->sized)
        copy_to_temporary_file(input, read_last);
    *second = *input;
    second->offset -= substr_size(read_last);
    second->fd = fcntl(input->fd, F_DUPFD_CLOEXEC, 0);
    if (second->fd < 0)
        die_errno(input->name);
}
