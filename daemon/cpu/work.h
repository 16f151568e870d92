/* One job's scratch, divided up, and the only two steps that touch the client's memory. */
#pragma once

#include "daemon/cpu/cpu.h"
#include "daemon/cpu/finish.h"
#include "daemon/cpu/stream.h"

/* More stripes than threads, so that a thread that is held up does not hold up the job. */
#define STRIPES_PER_SEAT 4

/* Records that are packed or unpacked at a time, in the first-level cache. */
#define BLOCK_RECORDS 512

/* One thread's share of a stretch. */
struct stripe {
    _Alignas(LINE_BYTES) size_t cursors[MOST_BUCKETS];
    struct survey survey;
};

/* What one thread works in. The two spares follow it; together they also hold the bursts. */
struct seat {
    struct tallies tallies;
    struct stripe stripe;
};

struct work {
    const struct job *job;
    struct format format;
    const struct kernels *coding; /* for packing and unpacking */
    size_t cache_records;
    bool far; /* whether it writes past the cache */

    unsigned seat_count;
    size_t seat_bytes;
    size_t spare_bytes;
    size_t array_bytes; /* 0 for a job that fits in the cache */

    char *arrays[2];
    char *seats;
    struct stripe *stripes; /* for stretches that several seats share */
};

uint64_t work_scratch_bytes(const struct cpu_settings *settings, const struct job *job);

/* scratch is page-aligned, and may hold anything. */
struct work work_in(const struct cpu_settings *settings, const struct job *job, void *scratch);

struct seat *work_seat(const struct work *work, unsigned seat);
char *work_spare(const struct work *work, unsigned seat, unsigned which);

void work_read(const struct work *work, struct span span, char *records);
void work_write(const struct work *work, struct span span, const char *records);
