/* The compression formats, each behind the same three calls to its own library. */
#pragma once

#include "client/sortctl/base/util.h"

#define MAX_CODEC_MAGIC_BYTES 10

/* One call's input and output. The call moves the beginning of each past what it has used. */
struct codec_buffers {
    struct substr in;
    char *out;
    char *out_end;
    bool ended; /* a whole stream has been unpacked and verified; a file may hold several */
};

struct codec {
    const char *name;
    void *(*start)(void); /* the state for one stream */

    /* Unpacks what it can, of less than 4 GiB. Returns NULL, or what is wrong with the data. */
    const char *(*unpack)(void *state, struct codec_buffers *buffers);
    void (*free)(void *state);
};

/* The format of a file with these first bytes, or NULL. They may stop within the magic number. */
const struct codec *codec_find(struct substr head);
