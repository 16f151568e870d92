#include "daemon/gpu/sort/gpu_job.h"

/* The scratch of the keys, or of the values. Each has no allocation if it is not needed. */
struct array_scratch {
    struct location input;
    struct location result;
    struct location spare;
};

/* With `direct`, kernels read an imported input over the bus themselves, which saves a copy. */
static struct gpu_array gpu_array_of(uint32_t width_bytes, const struct array *in, bool direct,
                                     const struct array *out, struct array_scratch scratch)
{
    bool is_read_in_place =
        !needs_copy(in) || (direct && array_host(in) && array_location(in).allocation);
    struct gpu_array array = {
        .width_bytes = width_bytes,
        .upload = is_read_in_place || in->size_bytes == 0 ? NULL : in,
        .download = scratch.result.allocation && out->size_bytes > 0 ? out : NULL,
        .from = array_location(in),
        .to = scratch.result.allocation ? scratch.result : array_location(out),
        .spare = scratch.spare,
    };

    if (array.upload)
        array.from = scratch.input.allocation ? scratch.input : array.to;
    return array;
}

/* An indirect count goes to the Report, so that no kernel has an address that may be 0. */
static struct gpu_array bounds_array(const struct job *job, struct location scratch,
                                     struct location report)
{
    static const struct array none;

    if (job->count_source.buffer)
        return (struct gpu_array){1, &job->count_source,
                                  .from = location_after(report, offsetof(Report, indirect_count))};
    return gpu_array_of(1, &job->segments, false, &none, (struct array_scratch){.input = scratch});
}

static Push push_of(const struct job *job, const struct plan *plan, struct location state,
                    struct location report)
{
    struct key_order order = job_key_order(job);

    return (Push){
        .state_address = location_address(state),
        .table = location_address(state),
        .flip = order.flip,
        .mask = order.mask,
        .all_ones = UINT32_MAX,
        .packed = plan->operation->is_indirect ? PUSH_INDIRECT : 0,
        .report_address = location_address(report),
    };
}

struct gpu_job gpu_job_of(struct lane *lane, struct command_stream *stream, size_t batch_index,
                          const struct job *job, const struct plan *plan,
                          const struct location scratch[SCRATCHES])
{
    /* Verifying reads the input a second time, so it needs a copy that no client can change. */
    bool direct = plan->method->reads_once && lane->tuning->direct_access &&
                  !lane->tuning->verify && plan->operation->is_plain;
    struct location report = {lane->reports, batch_index * sizeof(Report)};
    uint64_t state_address = location_address(scratch[SCRATCH_METHOD]);
    struct array_scratch keys = {scratch[SCRATCH_INPUT_KEYS], scratch[SCRATCH_KEYS],
                                 scratch[SCRATCH_SPARE_KEYS]};
    struct array_scratch values = {scratch[SCRATCH_INPUT_VALUES], scratch[SCRATCH_VALUES],
                                   scratch[SCRATCH_SPARE_VALUES]};

    return (struct gpu_job){
        .job = job,
        .plan = plan,
        .lane = lane,
        .stream = stream,
        .arrays =
            {
                gpu_array_of(plan->set->format.key_bytes, &job->keys, direct, &job->keys_out, keys),
                gpu_array_of(job->value_size_bytes, &job->values, direct, &job->values_out, values),
                bounds_array(job, scratch[SCRATCH_OFFSETS], report),
            },
        .operation_scratch = scratch[SCRATCH_OPERATION],
        .report = report,
        .method_push = push_of(job, plan, scratch[SCRATCH_METHOD], report),
        .list =
            {
                .tuning = lane->tuning,
                .set = plan->set,
                .bit_low = job->bit_low,
                .key_bits = job->bit_high - job->bit_low,
                .switches = plan->switches,
                .state = scratch[SCRATCH_METHOD],
                .statuses_address = state_address + plan->table_offset_bytes,
                .windows_address = state_address + plan->windows_offset_bytes,
                .chunks_address = state_address + plan->chunks_offset_bytes,
                .levels_address = state_address + plan->levels_offset_bytes,
                .verdict_address = lane->readback->address + batch_index * sizeof(uint32_t),
                .dispatches = lane->dispatches[batch_index],
            },
    };
}

static uint64_t address_of(const struct gpu_array *array, struct location location,
                           uint64_t position)
{
    return location_address(location_after(location, position * array->width_bytes));
}

static Buffers buffers_at(const struct gpu_job *sort, uint32_t position)
{
    const struct gpu_array *keys = &sort->arrays[GPU_ARRAY_KEYS];
    const struct gpu_array *values = &sort->arrays[GPU_ARRAY_VALUES];

    return (Buffers){
        .from = {address_of(keys, keys->from, position),
                 address_of(values, values->from, position)},
        .to = {address_of(keys, keys->to, position), address_of(values, values->to, position)},
        .spare = {address_of(keys, keys->spare, position),
                  address_of(values, values->spare, position)},
    };
}

void gpu_job_set_range(struct gpu_job *sort, uint32_t begin, uint32_t end)
{
    Push *push = &sort->list.push;

    *push = sort->method_push;
    push->buffers = buffers_at(sort, begin);
    push->count = end - begin;
    push->first_index = begin;
    sort->list.keys = end - begin;
}

void gpu_job_add_method(struct gpu_job *sort)
{
    const struct method *method = sort->plan->method;

    method->add_dispatches(&sort->list);
    if (method->add_remainder)
        method->add_remainder(&sort->list);
}

void gpu_job_add_sort(struct gpu_job *sort, uint32_t begin, uint32_t end)
{
    gpu_job_set_range(sort, begin, end);
    gpu_job_add_method(sort);
}

void gpu_job_add_copy(struct gpu_job *sort, const struct gpu_array *array, struct location to,
                      struct location from, uint32_t count)
{
    Buffers *buffers = &sort->list.push.buffers;
    bool is_keys = array == &sort->arrays[GPU_ARRAY_KEYS];

    gpu_job_set_range(sort, 0, count);
    buffers->from = buffers->to;
    *(is_keys ? &buffers->from.keys : &buffers->from.values) = location_address(from);
    *(is_keys ? &buffers->to.keys : &buffers->to.values) = location_address(to);
    dispatch_list_add_copy(&sort->list);
}

void gpu_job_add_merge(struct gpu_job *sort, uint32_t split, uint32_t begin, uint32_t end)
{
    struct dispatch_list *list = &sort->list;
    Buffers buffers = buffers_at(sort, 0);

    gpu_job_set_range(sort, 0, sort->job->count);
    list->push.buffers = (Buffers){.from = buffers.to, .to = buffers.spare};
    list->keys = end - begin;
    list->push.step = split;
    list->push.begin = begin;
    list->push.end = end;
    dispatch_list_add(list, KERNEL_MERGE, stream_blocks_in(list, end - begin));
}

bool gpu_job_record(struct gpu_job *sort, struct error *error)
{
    struct dispatch_list *list = &sort->list;

    return dispatch_lists_record(&list, 1, sort->stream, &sort->lane->timer, error);
}

void gpu_job_write(struct gpu_job *sort, struct location to, const void *from, uint64_t size_bytes)
{
    vkCmdUpdateBuffer(sort->stream->commands, to.allocation->buffer, to.offset_bytes, size_bytes,
                      from);
    stream_barrier(sort->stream, SCOPE_COPY, SCOPE_KERNEL);
}

bool gpu_job_read(struct gpu_job *sort, void *to, struct location from, uint64_t size_bytes,
                  struct error *error)
{
    return gpu_job_record(sort, error) &&
           lane_read(sort->lane, sort->stream, to, from, size_bytes, error);
}
