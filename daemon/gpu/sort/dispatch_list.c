#include "daemon/gpu/sort/dispatch_list.h"

#include <assert.h>
#include <string.h>

#include "daemon/gpu/trace.h"
#include "daemon/util.h"

/* Lavapipe silently ends a shader's loops after 65,535 iterations in all. */
#define MAX_PIECES_PER_GROUP 64

/* Enough that the last strips to start leave little of the device idle. */
#define STRIP_WAVES 4

uint32_t stream_blocks_in(const struct dispatch_list *list, uint32_t count)
{
    return divide_up(count, (uint64_t)STREAM_KEYS_PER_THREAD * list->set->helper_workgroup);
}

uint32_t portable_blocks_in(const struct dispatch_list *list, uint32_t count)
{
    return divide_up(count, (uint64_t)STREAM_KEYS_PER_THREAD * list->tuning->portable_workgroup);
}

uint32_t merge_blocks_in(const struct dispatch_list *list, uint32_t count)
{
    return divide_up(count,
                     (uint64_t)MERGE_TILES * MERGE_KEYS_PER_THREAD * list->set->helper_workgroup);
}

uint32_t strips_for(uint64_t count, const struct tuning *tuning, const struct tile_sizes *sizes)
{
    uint64_t tiles = divide_up(count, tuning_scan_tile(tuning, sizes));
    uint64_t filling = min_u64(divide_up(tiles, 2), (uint64_t)STRIP_WAVES * tuning->filling_groups);

    return max_u64(filling, divide_up(tiles, MAX_STRIP_TILES));
}

uint64_t strip_table_bytes(uint64_t strips, uint32_t rows)
{
    return (strips + 1) * rows * sizeof(uint32_t);
}

void dispatch_list_share_evenly(struct dispatch_list *list)
{
    list->push.list = 0;
    list->push.strips = strips_for(list->push.count, list->tuning, list->set->sizes);
}

static struct dispatch *append(struct dispatch_list *list, enum kernel kernel, uint32_t groups)
{
    const struct tuning *tuning = list->tuning;
    uint32_t keys = groups > 1 ? list->keys : 0;
    uint64_t wanted_parts = divide_up(keys, list->switches.dispatch_keys ?: UINT32_MAX);
    uint32_t parts = max_u64(min_u64(wanted_parts, min_u64(groups, VULKAN_MIN_GRID_ROWS)), 1);
    uint32_t rows = max_u64(divide_up(groups, tuning->max_groups), parts);
    struct dispatch *dispatch = &list->dispatches[list->count++];

    assert(list->count <= MAX_DISPATCHES);
    *dispatch = (struct dispatch){
        kernel, keys, parts, {divide_up(groups, rows), rows, 1}, .push = list->push};
    return dispatch;
}

void dispatch_list_add(struct dispatch_list *list, enum kernel kernel, uint32_t groups)
{
    append(list, kernel, groups);
}

void dispatch_list_add_looping(struct dispatch_list *list, enum kernel kernel, uint64_t pieces)
{
    uint64_t filling = min_u64(pieces, list->tuning->filling_groups);
    struct dispatch *dispatch =
        append(list, kernel, max_u64(filling, divide_up(pieces, MAX_PIECES_PER_GROUP)));

    dispatch->push.strips = dispatch->grid.x * dispatch->grid.y;
}

void dispatch_list_add_indirect(struct dispatch_list *list, enum kernel kernel, uint32_t max_groups,
                                size_t grid_offset)
{
    append(list, kernel, max_groups);
    dispatch_list_use_grid(list, location_after(list->state, grid_offset));
}

/* An indirect dispatch cannot be cut into parts, so then the spare workgroups start, and return. */
void dispatch_list_use_grid(struct dispatch_list *list, struct location grid)
{
    struct dispatch *dispatch = &list->dispatches[list->count - 1];

    if (dispatch->parts == 1)
        dispatch->exact_grid = grid;
}

void dispatch_list_end_in_output(struct dispatch_list *list)
{
    list->dispatches[list->count - 1].push.buffers.to = list->output;
}

void dispatch_list_add_copy(struct dispatch_list *list)
{
    const struct tuning *tuning = list->tuning;
    uint32_t tiles = divide_up(list->push.count, tuning_scan_tile(tuning, list->set->sizes));

    /* With no table to keep small, a short array gets a workgroup for every tile. */
    dispatch_list_share_evenly(list);
    list->push.strips = max_u64(list->push.strips, min_u64(tiles, tuning->filling_groups));
    dispatch_list_add(list, KERNEL_COPY, list->push.strips);
}

/* A profile needs a barrier after each kernel, to time it. */
void dispatch_list_share_barrier(struct dispatch_list *list, size_t first)
{
    for (size_t i = first; i + 1 < list->count; i++)
        list->dispatches[i].shares_barrier = !list->tuning->profile;
}

/* In a profile this does nothing, since each kernel is timed up to its own barrier. */
void dispatch_list_interleave(struct dispatch_list *list, size_t first, size_t second)
{
    struct dispatch *all = list->dispatches;

    for (; first < second && second < list->count && !list->tuning->profile; first += 2, second++) {
        struct dispatch moved = all[second];

        memmove(&all[first + 2], &all[first + 1], (second - first - 1) * sizeof *all);
        all[first].shares_barrier = true;
        moved.shares_barrier = false; /* since the next one may depend on all[first] */
        all[first + 1] = moved;
    }
}

/* The first row is a push constant, since NVIDIA's driver can ignore vkCmdDispatchBase()'s. */
static void record_part(const struct dispatch_list *list, const struct dispatch *dispatch,
                        uint64_t part, struct command_list *commands)
{
    const struct pipeline_set *set = list->set;
    uint32_t first_row = dispatch->grid.y * part / dispatch->parts;
    uint32_t end_row = dispatch->grid.y * (part + 1) / dispatch->parts;
    Push push = dispatch->push;

    push.packed += first_row * PUSH_ROW;
    if (first_row > 0)
        trace_path(list->tuning, "split dispatch");
    command_dispatch(commands, set->pipelines[dispatch->kernel], set->layout, &push,
                     (Grid){dispatch->grid.x, end_row - first_row, 1}, dispatch->exact_grid);
}

static bool record_dispatch(const struct dispatch_list *list, const struct dispatch *dispatch,
                            struct command_stream *stream, struct error *error)
{
    trace_path(list->tuning, kernel_name(list->tuning, dispatch->kernel));
    if (dispatch->grid.y > dispatch->parts)
        trace_path(list->tuning, "rows of workgroups");

    for (uint32_t part = 0; part < dispatch->parts; part++) {
        if (!stream_split_if_full(stream, divide_up(dispatch->keys, dispatch->parts), error))
            return false;
        record_part(list, dispatch, part, &stream->commands);
    }
    return true;
}

/* What the dispatches since the last barrier need of the next one. */
struct pending_barrier {
    const struct dispatch *last;
    bool is_due;
    bool wrote_grids;
};

/* Records each list's dispatch at this index, less its lag. */
static bool record_step(struct dispatch_list *const *lists, size_t count, size_t index,
                        struct command_stream *stream, struct pending_barrier *barrier,
                        struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        size_t lag = lists[i]->lag;

        if (index < lag || index - lag >= lists[i]->count)
            continue;
        barrier->last = &lists[i]->dispatches[index - lag];
        barrier->is_due |= !barrier->last->shares_barrier;
        barrier->wrote_grids |= kernel_writes_grids(barrier->last->kernel);
        if (!record_dispatch(lists[i], barrier->last, stream, error))
            return false;
    }
    return true;
}

bool dispatch_lists_record(struct dispatch_list *const *lists, size_t count,
                           struct command_stream *stream, struct gpu_timer *timer,
                           struct error *error)
{
    struct pending_barrier barrier = {0};
    size_t length = 0;

    for (size_t i = 0; i < count; i++)
        length = max_u64(length, lists[i]->lag + lists[i]->count);
    for (size_t index = 0; index < length; index++) {
        if (!record_step(lists, count, index, stream, &barrier, error))
            return false;
        if (!barrier.is_due)
            continue;
        stream_barrier(stream, SCOPE_KERNEL,
                       barrier.wrote_grids ? SCOPE_KERNEL_AND_GRID : SCOPE_KERNEL);
        if (stream->tuning->profile)
            gpu_timer_split(timer, stream, kernel_name(stream->tuning, barrier.last->kernel));
        barrier = (struct pending_barrier){0};
    }
    for (size_t i = 0; i < count; i++)
        lists[i]->count = 0;
    return true;
}
