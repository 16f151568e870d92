#include "daemon/gpu/sort/script.h"

#include <assert.h>

#include "daemon/util.h"

/* Lavapipe silently ends a shader's loops after 65,535 iterations in all. */
#define MOST_PIECES_PER_GROUP 64

/* Enough that the last strips to start leave little of the device idle. */
#define STRIP_WAVES 4

uint32_t script_blocks_in(const struct script *script, uint32_t count)
{
    return divide_up(count, (uint64_t)STREAM_KEYS_PER_THREAD * script->family->helper_workgroup);
}

uint32_t script_portable_blocks_in(const struct script *script, uint32_t count)
{
    return divide_up(count, (uint64_t)STREAM_KEYS_PER_THREAD * script->tuning->portable_workgroup);
}

uint32_t strips_for(uint64_t count, const struct tuning *tuning, const struct shape *shape)
{
    uint64_t tiles = divide_up(count, tuning_scan_tile(tuning, shape));
    uint64_t filling = min_u64(divide_up(tiles, 2), (uint64_t)STRIP_WAVES * tuning->stream_groups);

    return max_u64(filling, divide_up(tiles, MOST_STRIP_TILES));
}

uint64_t strip_table_bytes(uint64_t strips, uint32_t rows)
{
    return (strips + 1) * rows * sizeof(uint32_t);
}

void script_cut_evenly(struct script *script)
{
    script->push.list = 0;
    script->push.strips = strips_for(script->push.count, script->tuning, script->family->shape);
}

static void append(struct script *script, enum kernel kernel, uint32_t groups, size_t grid_offset)
{
    assert(script->step_count < MAX_STEPS);
    script->steps[script->step_count++] = (struct step){kernel, groups, grid_offset, script->push};
}

void script_add(struct script *script, enum kernel kernel, uint32_t groups)
{
    append(script, kernel, groups, 0);
}

void script_add_looping(struct script *script, enum kernel kernel, uint64_t pieces)
{
    uint64_t filling = min_u64(pieces, script->tuning->stream_groups);

    script_add(script, kernel, max_u64(filling, divide_up(pieces, MOST_PIECES_PER_GROUP)));
}

void script_add_planned(struct script *script, enum kernel kernel, size_t grid_offset)
{
    append(script, kernel, 0, grid_offset);
}

void script_add_carry(struct script *script)
{
    const struct tuning *tuning = script->tuning;
    uint32_t tiles = divide_up(script->push.count, tuning_scan_tile(tuning, script->family->shape));

    /* With no table to keep small, a short array gets a workgroup for every tile. */
    script_cut_evenly(script);
    script->push.strips = max_u64(script->push.strips, min_u64(tiles, tuning->stream_groups));
    script_add(script, KERNEL_CARRY, script->push.strips);
}

static void record_step(const struct script *script, const struct step *step,
                        VkCommandBuffer commands)
{
    const struct family *family = script->family;

    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, family->pipelines[step->kernel]);
    vkCmdPushConstants(commands, family->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(Push),
                       &step->push);
    if (step->groups == 0) {
        struct place grid = place_after(script->state, step->grid_offset);

        vkCmdDispatchIndirect(commands, grid.block->buffer, grid.offset_bytes);
    } else {
        uint32_t rows = divide_up(step->groups, script->tuning->max_groups);

        vkCmdDispatch(commands, divide_up(step->groups, rows), rows, 1);
    }
}

/* False if no script has a step there. */
static bool record_abreast(struct script *const *scripts, size_t count, size_t index,
                           struct stream *stream, struct stopwatch *stopwatch)
{
    const struct step *step = NULL;
    bool wrote_grids = false;

    for (size_t i = 0; i < count; i++) {
        size_t lag = scripts[i]->lag;

        if (index >= lag && index - lag < scripts[i]->step_count) {
            step = &scripts[i]->steps[index - lag];
            record_step(scripts[i], step, stream->commands);
            wrote_grids |= kernel_writes_grids(step->kernel);
        }
    }
    if (!step)
        return false;

    stream_barrier(stream, ACTOR_KERNEL, wrote_grids ? ACTOR_KERNEL_AND_GRID : ACTOR_KERNEL);
    if (scripts[0]->tuning->profile)
        stopwatch_split(stopwatch, stream, kernel_name(step->kernel));
    return true;
}

void scripts_record(struct script *const *scripts, size_t count, struct stream *stream,
                    struct stopwatch *stopwatch)
{
    size_t index = 0;

    while (record_abreast(scripts, count, index, stream, stopwatch))
        index++;
    for (size_t i = 0; i < count; i++)
        scripts[i]->step_count = 0;
}
