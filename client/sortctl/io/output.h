/*
 * An output file. A regular file is written to a temporary file, which output_commit() renames over
 * it. Until then the old file is intact, and the temporary one is removed however the process ends.
 * Anything else (stdout, a device, a FIFO) is written directly.
 */
#pragma once

#include "client/sortctl/base/util.h"

struct output {
    const char *name; /* for messages */
    int fd;
    bool may_show_on_terminal; /* so the progress line must go */
    bool reports_broken_pipe;  /* as an error, if the process was started with SIGPIPE ignored */

    /* If it replaces a regular file: */
    char *target;    /* that file, with symbolic links followed */
    char *temporary; /* beside it */
    bool nameless;   /* the temporary name is not in use yet */
};

/* NULL and "-" are stdout. The path outlives the output. */
void output_open(struct output *output, const char *path);

/* A file in $TMPDIR that has no name, so that it goes when its descriptor is closed. */
void output_open_scratch(struct output *output);

/* Whether the path stands for a descriptor, as /dev/fd/3 does. Its folder must exist. */
bool output_names_descriptor(const char *path);

/* Whether both would replace the same file. */
bool output_collides(const struct output *a, const struct output *b);

/* One thread at a time. If the reader has gone, the process ends quietly, by SIGPIPE. */
void output_write(struct output *output, const void *data, size_t size_bytes);

/* Puts the result in its place, and closes it. */
void output_commit(struct output *output);
