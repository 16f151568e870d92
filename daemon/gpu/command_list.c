#include "daemon/gpu/command_list.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/util.h"

/* Room for any job that is short enough for an allocation to matter. */
#define MIN_CAPACITY_BYTES (32 * KIB)

#define SHADER_ACCESS (VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT)

static const struct {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
} scopes[] = {
    [SCOPE_KERNEL] = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, SHADER_ACCESS},
    [SCOPE_KERNEL_AND_GRID] = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT |
                                   VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT,
                               SHADER_ACCESS | VK_ACCESS_INDIRECT_COMMAND_READ_BIT},
    [SCOPE_COPY] = {VK_PIPELINE_STAGE_TRANSFER_BIT,
                    VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT},
    [SCOPE_HOST] = {VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT},
    [SCOPE_ANY] = {VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                   VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT},
};

enum command_kind {
    COMMAND_DISPATCH,
    COMMAND_BARRIER,
    COMMAND_PASS_OWNERSHIP,
    COMMAND_COPY,
    COMMAND_FILL,
    COMMAND_WRITE,
    COMMAND_TIMESTAMP,
};

/* Lists are compared as bytes, so a command starts as zeros and is filled in field by field. */
struct command {
    enum command_kind kind;
    uint32_t data_bytes;
    VkBuffer buffer; /* that it writes, or that holds its grid */
    VkDeviceSize offset_bytes;
    VkDeviceSize size_bytes;
    union {
        struct {
            VkPipeline pipeline;
            VkPipelineLayout layout;
            Grid grid;
        };
        struct {
            enum barrier_scope before;
            enum barrier_scope after;
        };
        struct {
            uint32_t from_family;
            uint32_t to_family;
        };
        struct {
            VkBuffer source;
            VkDeviceSize source_offset_bytes;
        };
        struct {
            VkQueryPool queries;
            uint32_t word; /* the query's index, or what to fill with */
        };
    };
    uint64_t data[]; /* the Push, the ranges, or the bytes to write */
};

struct exported_range {
    VkBuffer buffer;
    VkDeviceSize offset_bytes;
    VkDeviceSize size_bytes;
};

static size_t command_bytes(size_t data_bytes)
{
    return sizeof(struct command) + round_up(data_bytes, sizeof(uint64_t));
}

void command_list_deinit(struct command_list *list)
{
    free(list->bytes);
}

void command_list_clear(struct command_list *list)
{
    list->size_bytes = 0;
    list->is_incomplete = false;
}

bool command_lists_equal(const struct command_list *a, const struct command_list *b)
{
    return !a->is_incomplete && !b->is_incomplete && a->size_bytes == b->size_bytes &&
           (a->size_bytes == 0 || memcmp(a->bytes, b->bytes, a->size_bytes) == 0);
}

/* Returns NULL if memory has run out. */
static struct command *append(struct command_list *list, enum command_kind kind,
                              struct buffer_range range, const void *data, size_t data_bytes)
{
    size_t end_bytes = list->size_bytes + command_bytes(data_bytes);

    if (end_bytes > list->capacity_bytes) {
        size_t capacity_bytes = max_u64(2 * end_bytes, MIN_CAPACITY_BYTES);
        char *bytes = realloc(list->bytes, capacity_bytes);

        list->is_incomplete |= !bytes;
        if (!bytes)
            return NULL;
        list->bytes = bytes;
        list->capacity_bytes = capacity_bytes;
    }

    struct command *command = memset(list->bytes + list->size_bytes, 0, command_bytes(data_bytes));

    list->size_bytes = end_bytes;
    command->kind = kind;
    command->data_bytes = data_bytes;
    command->buffer = range.start.allocation ? range.start.allocation->buffer : VK_NULL_HANDLE;
    command->offset_bytes = range.start.offset_bytes;
    command->size_bytes = range.size_bytes;
    if (data)
        memcpy(command->data, data, data_bytes);
    return command;
}

void command_dispatch(struct command_list *list, VkPipeline pipeline, VkPipelineLayout layout,
                      const Push *push, Grid grid, struct location grid_source)
{
    struct command *command =
        append(list, COMMAND_DISPATCH, (struct buffer_range){grid_source, 0}, push, sizeof *push);

    if (!command)
        return;
    command->pipeline = pipeline;
    command->layout = layout;
    command->grid = grid;
}

void command_barrier(struct command_list *list, enum barrier_scope before, enum barrier_scope after)
{
    struct command *command = append(list, COMMAND_BARRIER, (struct buffer_range){0}, NULL, 0);

    if (!command)
        return;
    command->before = before;
    command->after = after;
}

void command_pass_ownership(struct command_list *list, const struct buffer_range *ranges,
                            size_t count, uint32_t from_family, uint32_t to_family)
{
    struct exported_range exported[MAX_BUFFER_RANGES];
    size_t kept = 0;

    for (const struct buffer_range *range = ranges; range < ranges + count; range++) {
        const struct allocation *allocation = range->start.allocation;

        if (allocation && allocation->is_exported && range->size_bytes > 0)
            exported[kept++] = (struct exported_range){
                allocation->buffer, range->start.offset_bytes, range->size_bytes};
    }
    if (kept == 0)
        return;

    struct command *command = append(list, COMMAND_PASS_OWNERSHIP, (struct buffer_range){0},
                                     exported, kept * sizeof *exported);
    if (!command)
        return;
    command->from_family = from_family;
    command->to_family = to_family;
}

void command_copy(struct command_list *list, struct location to, struct location from,
                  uint64_t size_bytes)
{
    struct command *command =
        append(list, COMMAND_COPY, (struct buffer_range){to, size_bytes}, NULL, 0);

    if (!command)
        return;
    command->source = from.allocation->buffer;
    command->source_offset_bytes = from.offset_bytes;
}

void command_fill(struct command_list *list, struct location to, uint64_t size_bytes, uint32_t word)
{
    struct command *command =
        append(list, COMMAND_FILL, (struct buffer_range){to, size_bytes}, NULL, 0);

    if (command)
        command->word = word;
}

void command_write(struct command_list *list, struct location to, const void *from,
                   uint64_t size_bytes)
{
    append(list, COMMAND_WRITE, (struct buffer_range){to, size_bytes}, from, size_bytes);
}

void command_timestamp(struct command_list *list, VkQueryPool queries, uint32_t index)
{
    struct command *command = append(list, COMMAND_TIMESTAMP, (struct buffer_range){0}, NULL, 0);

    if (!command)
        return;
    command->queries = queries;
    command->word = index;
}

static void record_dispatch(const struct command *command, VkCommandBuffer buffer)
{
    vkCmdBindPipeline(buffer, VK_PIPELINE_BIND_POINT_COMPUTE, command->pipeline);
    vkCmdPushConstants(buffer, command->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Push),
                       command->data);
    if (command->buffer)
        vkCmdDispatchIndirect(buffer, command->buffer, command->offset_bytes);
    else
        vkCmdDispatch(buffer, command->grid.x, command->grid.y, command->grid.z);
}

static void record_barrier(const struct command *command, VkCommandBuffer buffer)
{
    const VkMemoryBarrier barrier = {
        VK_TYPE(MEMORY_BARRIER),
        .srcAccessMask = scopes[command->before].access,
        .dstAccessMask = scopes[command->after].access,
    };

    vkCmdPipelineBarrier(buffer, scopes[command->before].stages, scopes[command->after].stages, 0,
                         1, &barrier, 0, NULL, 0, NULL);
}

static void record_ownership(const struct command *command, VkCommandBuffer buffer)
{
    const struct exported_range *ranges = (const void *)command->data;
    uint32_t count = command->data_bytes / sizeof *ranges;
    VkBufferMemoryBarrier barriers[MAX_BUFFER_RANGES];

    for (uint32_t i = 0; i < count; i++)
        barriers[i] = (VkBufferMemoryBarrier){
            VK_TYPE(BUFFER_MEMORY_BARRIER),
            .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
            .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
            .srcQueueFamilyIndex = command->from_family,
            .dstQueueFamilyIndex = command->to_family,
            .buffer = ranges[i].buffer,
            .offset = ranges[i].offset_bytes,
            .size = ranges[i].size_bytes,
        };
    vkCmdPipelineBarrier(buffer, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, count, barriers, 0, NULL);
}

static void record_command(const struct command *command, VkCommandBuffer buffer)
{
    switch (command->kind) {
    case COMMAND_DISPATCH:
        record_dispatch(command, buffer);
        break;
    case COMMAND_BARRIER:
        record_barrier(command, buffer);
        break;
    case COMMAND_PASS_OWNERSHIP:
        record_ownership(command, buffer);
        break;
    case COMMAND_COPY:
        vkCmdCopyBuffer(buffer, command->source, command->buffer, 1,
                        &(VkBufferCopy){command->source_offset_bytes, command->offset_bytes,
                                        command->size_bytes});
        break;
    case COMMAND_FILL:
        vkCmdFillBuffer(buffer, command->buffer, command->offset_bytes, command->size_bytes,
                        command->word);
        break;
    case COMMAND_WRITE:
        vkCmdUpdateBuffer(buffer, command->buffer, command->offset_bytes, command->size_bytes,
                          command->data);
        break;
    case COMMAND_TIMESTAMP:
        vkCmdWriteTimestamp(buffer, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, command->queries,
                            command->word);
        break;
    }
}

bool command_list_record(const struct command_list *list, VkCommandBuffer buffer,
                         struct error *error)
{
    const VkCommandBufferBeginInfo info = {VK_TYPE(COMMAND_BUFFER_BEGIN_INFO)};

    if (list->is_incomplete)
        return error_set(error, ERROR_NO_MEMORY, "out of memory");
    if (!VK_TRY(error, vkResetCommandBuffer, buffer, 0) ||
        !VK_TRY(error, vkBeginCommandBuffer, buffer, &info))
        return false;
    for (size_t at = 0; at < list->size_bytes;) {
        const struct command *command = (const void *)(list->bytes + at);

        record_command(command, buffer);
        at += command_bytes(command->data_bytes);
    }
    return VK_TRY(error, vkEndCommandBuffer, buffer);
}
