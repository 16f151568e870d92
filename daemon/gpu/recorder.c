#include "daemon/gpu/recorder.h"

#include "daemon/util.h"

uint32_t recorder_blocks_in(const struct recorder *recorder, uint32_t count)
{
    return divide_up(count, (uint64_t)STREAM_KEYS_PER_THREAD * recorder->family->helper_workgroup);
}

static void bind(struct recorder *recorder, enum kernel kernel)
{
    const struct family *family = recorder->family;
    VkCommandBuffer commands = recorder->stream->commands;

    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, family->pipelines[kernel]);
    vkCmdPushConstants(commands, family->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Push),
                       &recorder->push);
}

static void conclude(struct recorder *recorder, enum kernel kernel)
{
    stream_barrier(recorder->stream, ACTOR_KERNEL,
                   kernel_writes_grids(kernel) ? ACTOR_KERNEL_AND_GRID : ACTOR_KERNEL);
    if (recorder->tuning->profile)
        stopwatch_mark(recorder->stopwatch, recorder->stream, kernel_name(kernel));
}

void recorder_dispatch(struct recorder *recorder, enum kernel kernel, uint32_t groups)
{
    uint32_t rows = divide_up(groups, recorder->tuning->max_groups);

    bind(recorder, kernel);
    vkCmdDispatch(recorder->stream->commands, divide_up(groups, rows), rows, 1);
    conclude(recorder, kernel);
}

void recorder_dispatch_looping(struct recorder *recorder, enum kernel kernel, uint64_t pieces)
{
    const struct tuning *tuning = recorder->tuning;

    recorder_dispatch(recorder, kernel,
                      min_u64(pieces, min_u64(tuning->stream_groups, tuning->max_groups)));
}

void recorder_dispatch_planned(struct recorder *recorder, enum kernel kernel, size_t grid_offset)
{
    struct place grid = place_after(recorder->state, grid_offset);

    bind(recorder, kernel);
    vkCmdDispatchIndirect(recorder->stream->commands, grid.block->buffer, grid.offset_bytes);
    conclude(recorder, kernel);
}
