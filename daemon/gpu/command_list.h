/*
 * The commands of one submission, kept in host memory until they are recorded into a command
 * buffer. Recording takes over a microsecond a dispatch, and a repeated job has the same commands
 * each time, so a stream compares lists to find a buffer that it can submit again.
 *
 * Adding a command cannot fail: if memory runs out, recording the list does.
 */
#pragma once

#include "daemon/gpu/allocation.h"
#include "shaders/abi.h"

/* What accesses memory, on either side of a barrier. */
enum barrier_scope {
    SCOPE_KERNEL,
    SCOPE_KERNEL_AND_GRID, /* also indirect dispatches, which read their grid */
    SCOPE_COPY,
    SCOPE_HOST,
    SCOPE_ANY, /* on the device */
};

struct buffer_range {
    struct location start;
    uint64_t size_bytes;
};

#define MAX_BUFFER_RANGES 64

/* It starts zeroed. */
struct command_list {
    char *bytes;
    size_t size_bytes;
    size_t capacity_bytes;
    bool is_incomplete;
};

void command_list_deinit(struct command_list *list);
void command_list_clear(struct command_list *list);
bool command_lists_equal(const struct command_list *a, const struct command_list *b);

/* The grid is read from grid_source when the dispatch runs, if that lies in an allocation. */
void command_dispatch(struct command_list *list, VkPipeline pipeline, VkPipelineLayout layout,
                      const Push *push, Grid grid, struct location grid_source);

/* A global memory barrier: all writes in one scope come before all later accesses in the other. */
void command_barrier(struct command_list *list, enum barrier_scope before,
                     enum barrier_scope after);

/* Passes those of the ranges that are exported from one queue family to another. */
void command_pass_ownership(struct command_list *list, const struct buffer_range *ranges,
                            size_t count, uint32_t from_family, uint32_t to_family);

void command_copy(struct command_list *list, struct location to, struct location from,
                  uint64_t size_bytes);
void command_fill(struct command_list *list, struct location to, uint64_t size_bytes,
                  uint32_t word);

/* Of at most 64 KiB. */
void command_write(struct command_list *list, struct location to, const void *from,
                   uint64_t size_bytes);

void command_timestamp(struct command_list *list, VkQueryPool queries, uint32_t index);

/* Replaces what the buffer holds. */
bool command_list_record(const struct command_list *list, VkCommandBuffer buffer,
                         struct error *error);
