/*
 * One input file, as a stream of bytes. A regular file is read on all cores, up to the size that it
 * had when it was opened. It is never mapped, so one that shrinks is an error and not a SIGBUS.
 */
#pragma once

#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/util.h"
#include "client/sortctl/io/file_version.h"

#define MAX_PEEK_BYTES 8

/* Supplies an input's bytes in place of a descriptor, as a decompressor does. */
struct input_filter {
    size_t (*read)(struct input_filter *filter, char *to, size_t size_bytes); /* 0 at the end */
    void (*free)(struct input_filter *filter);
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
};

/* The name of a path in messages: "-" is "stdin". */
const char *input_name(const char *path);

/* "-" is stdin. The path outlives the input. */
void input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Whether the unread bytes start with these, which stay unread. */
bool input_starts_with(struct input *input, const char *magic, size_t size_bytes);

/* Returns less than size_bytes only at the end. */
size_t input_read(struct input *input, void *to, size_t size_bytes);

/* Consumes the rest, and returns its size. */
uint64_t input_skip_rest(struct input *input);

/* Reads to the end, or limit_bytes if that is less, into the region at offset_bytes. */
size_t input_load(struct input *input, struct region *region, size_t offset_bytes,
                  size_t limit_bytes);

/*
 * Opens a second input, which gives the bytes that were read last and then the unread ones. A
 * stream is first copied to a temporary file.
 */
void input_duplicate(struct input *input, struct substr read_last, struct input *second);

/* For a sized input: how much is unread, and a piece of that, which any thread may ask for. */
uint64_t input_unread_bytes(const struct input *input);
void input_read_at(const struct input *input, void *to, uint64_t skip_bytes, size_t size_bytes);
