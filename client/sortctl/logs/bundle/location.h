/* Where the bytes of one log are: in a file, on a pipe, or in a copy of an archive's member. */
#pragma once

#include "client/sortctl/io/input.h"

struct log_location {
    char *name;       /* for labels and messages */
    const char *path; /* or NULL, if the bytes are a range of fd */
    int64_t modified_s;
    uint64_t size_bytes; /* a guess, for a compressed file; 0 for a pipe */
    bool in_bundle;      /* it was found in a directory or an archive */
    bool is_repeatable;  /* it can be opened any number of times, for the same bytes */
    bool is_compressed;

    /* Once end is set, every reading stops there, though the file may grow. */
    int fd;
    uint64_t offset;
    uint64_t end;
    struct file_version version;

    struct input *opened; /* or NULL: a pipe that has been opened, but not read */
};

/* Opens it, and decompresses it if need be. */
void location_open(struct log_location *location, struct input *input);

/* Why the input's first bytes, which stay unread, are not those of a log; or NULL. */
const char *location_fault(struct input *input);
