/*
 * One input file, as a stream of bytes. A regular file is read on all cores, up to the size that it
 * had when it was opened. It is never mapped, so one that shrinks is an error and not a SIGBUS.
 */
#pragma once

#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/io/file_version.h"

#define MAX_PEEK_BYTES KIB

/* Supplies an input's bytes in place of a descriptor, as a decompressor does. */
struct input_filter {
    size_t (*read)(struct input_filter *filter, char *to, size_t size_bytes); /* 0 at the end */
    void (*free)(struct input_filter *filter);
    bool waiting; /* read() sets this if its 0 means that more may come */
};

struct input {
    const char *name; /* for messages */
    int fd;
    int64_t modified_s; /* now, unless it is a regular file */

    bool sized; /* its end is known, and it can be read at any offset */
    uint64_t offset;
    uint64_t end;
    struct file_version version; /* when it was opened */

    /* If it is not sized: */
    struct input_filter *filter;
    bool ended;
    size_t peeked_size;
    char peeked[MAX_PEEK_BYTES];

    bool live;     /* a read gives what has arrived, and does not wait for more */
    bool waiting;  /* the last read was cut short in that way */
    bool stopping; /* set by the caller: end after the current line, or when there is a wait */
    bool in_line;  /* the last byte was not a newline */
};

/* The name of a path in messages: "-" is "stdin". */
const char *input_name(const char *path);

/* "-" is stdin. The path outlives the input. */
void input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Opens a live input. It does not wait for a FIFO to have a writer either. */
void input_open_live(struct input *input, const char *path);

/* Moves the input to *inner, and makes it read from the filter instead. */
void input_wrap(struct input *input, struct input_filter *filter, struct input *inner);

/* The first unread bytes, which stay unread. There are fewer only at the end, or if it is live. */
struct substr input_peek(struct input *input, size_t size_bytes);

/* Whether the unread bytes start with these, which stay unread. */
bool input_starts_with(struct input *input, const char *magic, size_t size_bytes);

/* Returns less than size_bytes only at the end, or if the input is live. */
size_t input_read(struct input *input, void *to, size_t size_bytes);

/* Consumes the rest, and returns its size. */
uint64_t input_skip_rest(struct input *input);

/* Reads to the end, or limit_bytes if that is less, into the region at offset_bytes. */
size_t input_load(struct input *input, struct region *region, size_t offset_bytes,
                  size_t limit_bytes);

/*
 * Opens a second input, which gives the bytes that were read last and then the unread ones. Read it
 * to its end and close it before the first is used again. A stream is copied to a temporary file
 * on the way, so the first is sized from then on.
 */
void input_duplicate(struct input *input, struct substr read_last, struct input *second);

/* For a sized input: how much is unread, and a piece of that, which any thread may ask for. */
uint64_t input_unread_bytes(const struct input *input);
void input_read_at(const struct input *input, void *to, uint64_t skip_bytes, size_t size_bytes);
