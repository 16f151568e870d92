/*
 * A client's memory, as the back ends see it. The server owns each buffer and keeps it alive under
 * its jobs. No field changes between a back end's attach and its detach.
 */
#pragma once

#include <stdint.h>

enum buffer_kind {
    BUFFER_SHARED,   /* the client can write it at any time, so a job reads it once */
    BUFFER_DEVICE,   /* only jobs write it */
    BUFFER_EXPORTED, /* in GPU memory, where the client can write it at any time too */
};

struct buffer {
    enum buffer_kind kind;
    uint64_t size_bytes;

    /* Page-aligned, and mapped to the end of its last page. NULL for memory on a GPU. */
    void *host;

    /* A shared buffer's memfd, which a client may have registered twice. Otherwise zero. */
    uint64_t inode;

    /* What the attaching back end keeps for the buffer, if anything. */
    void *attachment;

    unsigned backend; /* the index of that back end */

    /* For a client's shared buffer, where there are several GPUs. Otherwise NULL. */
    struct imports *imports;
};
