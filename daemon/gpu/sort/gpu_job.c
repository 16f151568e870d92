#include "daemon/gpu/sort/gpu_job.h"

#include <assert.h>
#include <string.h>

#include "daemon/util.h"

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
        .output_count = job_output_count(job),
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
                .verdict_address =
                    lane->readback->address + batch_index * VERDICTS * sizeof(uint32_t),
                .dispatches = lane->dispatches[batch_index],
            },
    };
}

static uint64_t address_of(const struct gpu_array *array, struct location location,
                           uint64_t position)
{
    return location_address(location_after(location, position * array->width_bytes));
}

Buffers gpu_job_buffers(const struct gpu_job *sort, uint32_t position)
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
    push->buffers = gpu_job_buffers(sort, begin);
    push->count = end - begin;
    push->first_index = begin;
    sort->list.output = push->buffers.to;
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

void gpu_job_add_copy(struct gpu_job *sort, Arrays to, Arrays from, uint32_t count)
{
    if (count == 0 || arrays_are_same(to, from))
        return;
    gpu_job_set_range(sort, 0, count);
    sort->list.push.buffers = (Buffers){.from = from, .to = to};
    dispatch_list_add_copy(&sort->list);
}

void gpu_job_add_merge(struct gpu_job *sort, uint32_t split, uint32_t begin, uint32_t end)
{
    struct dispatch_list *list = &sort->list;
    Buffers buffers = gpu_job_buffers(sort, 0);

    gpu_job_set_range(sort, 0, sort->job->count);
    list->push.buffers = (Buffers){.from = buffers.to, .to = buffers.spare};
    list->keys = end - begin;
    list->push.step = split;
    list->push.begin = begin;
    list->push.end = end;
    dispatch_list_add(list, KERNEL_MERGE, merge_blocks_in(list, end - begin));
}

/* Lists the job's exported keys and values, with those that overlap joined. Returns their number.
 */
static size_t list_exported(const struct job *job, struct buffer_range *ranges)
{
    struct array joined[JOB_ARRAY_COUNT];
    size_t count = 0;

    for (enum array_role role = 0; role < JOB_ARRAY_COUNT; role++) {
        const struct array *array = &job->arrays[role];
        size_t i = 0;

        if (array_traits[role].content == CONTENT_OTHER || array->size_bytes == 0 ||
            array->buffer->kind != BUFFER_EXPORTED)
            continue;
        while (i < count && !array_overlaps(&joined[i], array))
            i++;
        if (i == count)
            joined[count++] = *array;

        uint64_t end_bytes = max_u64(joined[i].offset_bytes + joined[i].size_bytes,
                                     array->offset_bytes + array->size_bytes);
        joined[i].offset_bytes = min_u64(joined[i].offset_bytes, array->offset_bytes);
        joined[i].size_bytes = end_bytes - joined[i].offset_bytes;
    }
    for (size_t i = 0; i < count; i++)
        ranges[i] = (struct buffer_range){array_location(&joined[i]), joined[i].size_bytes};
    return count;
}

bool gpu_jobs_record(struct gpu_job *sorts, size_t count, struct error *error)
{
    struct dispatch_list *lists[MAX_BATCH];
    struct buffer_range exported[MAX_BUFFER_RANGES];
    size_t exported_count = 0;

    _Static_assert(MAX_BUFFER_RANGES >= 4 * MAX_BATCH, "a job has four arrays of keys and values");
    for (size_t i = 0; i < count; i++) {
        lists[i] = &sorts[i].list;
        if (lists[i]->count > 0)
            exported_count += list_exported(sorts[i].job, exported + exported_count);
    }
    if (!gpu_job_resume(sorts, error))
        return false;
    stream_acquire(sorts->stream, exported, exported_count);
    if (!dispatch_lists_record(lists, count, sorts->stream, &sorts->lane->timer, error))
        return false;
    stream_release(sorts->stream, exported, exported_count);
    return true;
}

uint64_t gpu_job_verdict_address(const struct gpu_job *sort, enum verdict verdict)
{
    return sort->list.verdict_address + verdict * sizeof(uint32_t);
}

bool gpu_job_drain(struct gpu_job *sort, struct error *error)
{
    assert(sort->is_alone);
    if (!gpu_jobs_record(sort, 1, error))
        return false;
    gpu_timer_mark(&sort->lane->timer, sort->stream, "end");
    stream_barrier(sort->stream, SCOPE_KERNEL, SCOPE_HOST);
    if (!stream_submit(sort->stream, error) || !stream_drain(sort->stream, error))
        return false;
    sort->is_idle = true;
    return true;
}

bool gpu_job_await(struct gpu_job *sort, enum verdict verdict, bool *is_set, struct error *error)
{
    if (!gpu_job_drain(sort, error))
        return false;
    *is_set = ((const uint32_t *)sort->lane->readback->host)[verdict];
    return true;
}

void gpu_job_rewind(struct gpu_job *sort, const struct gpu_job *before)
{
    memcpy(sort->arrays, before->arrays, sizeof sort->arrays);
    sort->method_push = before->method_push;
    sort->is_delivered = before->is_delivered;
}

bool gpu_job_resume(struct gpu_job *sort, struct error *error)
{
    if (!sort->is_idle)
        return true;
    if (!stream_begin(sort->stream, error))
        return false;
    sort->is_idle = false;
    gpu_timer_mark(&sort->lane->timer, sort->stream, NULL);
    return true;
}

void gpu_job_write(struct gpu_job *sort, struct location to, const void *from, uint64_t size_bytes)
{
    command_write(&sort->stream->commands, to, from, size_bytes);
    stream_barrier(sort->stream, SCOPE_COPY, SCOPE_KERNEL);
}

bool gpu_job_read(struct gpu_job *sort, void *to, struct location from, uint64_t size_bytes,
                  struct error *error)
{
    return gpu_jobs_record(sort, 1, error) &&
           lane_read(sort->lane, sort->stream, to, from, size_bytes, error);
}
