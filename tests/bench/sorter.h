/*
 * What timer.c needs of a sorter. Each timing program links one: sortd, CUB or VQSort. A sorter
 * that cannot go on says why on stderr and exits.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sortd.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Where the keys are before and after the timed part. */
enum place {
    PLACE_RESIDENT, /* GPU memory, timed by the GPU's own clock */
    PLACE_DEVICE,   /* GPU memory, timed by the caller's clock */
    PLACE_EXPORTED, /* the same, in a buffer of sortd's that a CUDA program has imported */
    PLACE_TURNS,  /* the same, with a CUDA kernel before and after, so the GPU changes turn twice */
    PLACE_PINNED, /* the host memory that suits the sorter best: for sortd, a shared buffer */
    PLACE_ORDINARY, /* from malloc() */
    PLACE_COPIES,   /* pinned, and only copied to the GPU and back */
    PLACE_COUNT,
};

/* An ascending sort, in place, of one block of memory: the keys, then any 4-byte values. */
struct task {
    enum place place;
    sortd_key_type type;
    uint64_t count;
    uint64_t values_offset_bytes; /* 0 for keys alone */
    uint64_t size_bytes;
    void *block; /* in host memory */

    uint64_t top_count;     /* unless it is 0, only so many keys, and their positions, are wanted */
    uint64_t segment_count; /* 0 for one sort */
    uint64_t *offsets;      /* of the segments, from 0 to the count, in ordinary memory */

    sortd_algorithm algorithm; /* sortd's */
    unsigned copy_threads;     /* sortd's */
    uint32_t bit_high;         /* CUB's: it may ignore the bits from here up */
};

static inline bool task_is_exported(const struct task *task)
{
    return task->place == PLACE_EXPORTED || task->place == PLACE_TURNS;
}

/* Such a task is uploaded once, and each of its runs starts from those keys. */
static inline bool task_is_resident(const struct task *task)
{
    return task->place == PLACE_RESIDENT || task->place == PLACE_DEVICE || task_is_exported(task);
}

/* Takes the program's arguments, and prints one line that introduces the sorter. */
void sorter_open(char **arguments);

/* Valid until the next call. */
void *sorter_pinned_memory(uint64_t size_bytes);

/* Does what a user would do beforehand. For a resident task, that includes uploading the block. */
void sorter_prepare(const struct task *task);

/* Sorts once and returns the nanoseconds. */
uint64_t sorter_run(const struct task *task);

/* Downloads a resident task's result into its block. */
void sorter_fetch(const struct task *task);

/* A few words on how the last sort ran. */
const char *sorter_remark(void);

/*
 * A job that is run again and again: u64 keys from an input that stays unsorted to an output, both
 * in the host memory that suits the sorter best. A slot owns all that its job needs, so that many
 * can be in flight. Only CUB's may be driven by several threads at once.
 */
struct slot {
    uint64_t count;
    uint64_t *input;
    uint64_t *output;
    struct slot_state *state; /* the sorter's */
};

/* Given the count, fills in the rest. */
void slot_init(struct slot *slot);
void slot_deinit(struct slot *slot);

void slot_submit(struct slot *slot);
void slot_wait(struct slot *slot);

#ifdef __cplusplus
}
#endif
