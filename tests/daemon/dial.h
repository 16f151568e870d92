/*
 * What a semaphore's descriptor holds under the mock GPU and under the timeline layer: a memfd of
 * one dial. A test maps it to play the part of the client's GPU.
 */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define TIMELINE_LAYER "VK_LAYER_SORTD_timelines"

struct dial {
    _Atomic uint64_t value;

    /* Only the mock has these. */
    _Atomic uint64_t read_count;
    _Atomic uint32_t is_lost; /* reading it then reports a lost device */
};

static inline struct dial *dial_map(int fd)
{
    void *dial = mmap(NULL, sizeof(struct dial), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (dial == MAP_FAILED)
        abort();
    return dial;
}

static inline void dial_unmap(struct dial *dial)
{
    munmap(dial, sizeof *dial);
}

static inline int dial_create(void)
{
    int fd = memfd_create("sortd-dial", MFD_CLOEXEC);

    if (fd < 0 || ftruncate(fd, sizeof(struct dial)) < 0)
        abort();
    return fd;
}
