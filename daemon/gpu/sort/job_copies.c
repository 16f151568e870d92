#include "daemon/gpu/sort/job_copies.h"

#include "daemon/gpu/trace.h"

static bool is_inline(const struct array *array, const struct tuning *tuning)
{
    return !array_host(array) ||
           (array_location(array).allocation && array->size_bytes <= tuning->inline_bytes);
}

bool copies_are_inline(const struct job *job, const struct tuning *tuning)
{
    for (unsigned i = 0; i < JOB_ARRAY_COUNT; i++) {
        const struct array *array = &job->arrays[i];

        if (array_host(array) && array->size_bytes > tuning->inline_bytes)
            return false;
    }
    return true;
}

bool copies_prepare(struct lane *lane, const struct job *job, struct error *error)
{
    for (unsigned i = 0; i < JOB_ARRAY_COUNT; i++) {
        bool is_output = array_traits[i].is_output;

        if (!transfer_prepare(is_output ? &lane->down : &lane->up, &job->arrays[i], error))
            return false;
    }
    return true;
}

/*
 * Within the GPU a kernel is several times quicker than a copy command, and it can stop at a count
 * that the host does not know.
 */
static bool is_addressable(const struct gpu_job *sort, const struct array *array)
{
    return array && array_location(array).allocation &&
           (!array_host(array) || sort->plan->addresses_host);
}

static bool is_read_by_kernel(const struct gpu_job *sort, const struct gpu_array *array)
{
    return is_addressable(sort, array->upload) && array != &sort->arrays[GPU_ARRAY_BOUNDS];
}

/* Over the bus a kernel is no quicker, but it can run beside those of the batch's other jobs. */
static bool is_written_over_bus(const struct gpu_job *sort, const struct gpu_array *array)
{
    const struct tuning *tuning = sort->lane->tuning;
    const struct array *output = array->download;

    return output && array_host(output) && is_inline(output, tuning) && tuning->direct_access;
}

static Arrays addresses_of(const struct location locations[2])
{
    return (Arrays){location_address(locations[GPU_ARRAY_KEYS]),
                    location_address(locations[GPU_ARRAY_VALUES])};
}

/* Sets *is_recorded if the copy goes with the kernels. */
static bool copy_in(const struct gpu_job *sort, const struct gpu_array *array, bool *is_recorded,
                    struct error *error)
{
    const struct array *input = array->upload;

    if (!is_inline(input, sort->lane->tuning))
        return transfer_upload(&sort->lane->up, array->from, input, 0, input->size_bytes, error);
    *is_recorded = true;
    return stream_copy(sort->stream, array->from, array_location(input), input->size_bytes, error);
}

bool copies_upload(struct gpu_job *sorts, size_t count, struct error *error)
{
    bool copied = false;

    for (const struct gpu_job *sort = sorts; sort < sorts + count; sort++) {
        EACH_GPU_ARRAY (array, sort) {
            if (array->upload && !is_read_by_kernel(sort, array) &&
                !copy_in(sort, array, &copied, error))
                return false;
        }
    }
    if (copied)
        stream_barrier(sorts->stream, SCOPE_COPY, SCOPE_KERNEL);
    return true;
}

/* The copy kernel skips an array whose two addresses are the same, and needs a real one for it. */
void copies_add_inputs(struct gpu_job *sort)
{
    struct location from[2], to[2];

    for (unsigned i = GPU_ARRAY_KEYS; i <= GPU_ARRAY_VALUES; i++) {
        struct gpu_array *array = &sort->arrays[i];

        from[i] = to[i] = array->to;
        if (!is_read_by_kernel(sort, array))
            continue;
        from[i] = array_location(array->upload);
        to[i] = array->from;
        array->upload = NULL;
    }
    gpu_job_add_copy(sort, addresses_of(to), addresses_of(from), sort->job->count);
}

void copies_skip_inputs(struct gpu_job *sort)
{
    for (unsigned i = GPU_ARRAY_KEYS; i <= GPU_ARRAY_VALUES; i++) {
        struct gpu_array *array = &sort->arrays[i];

        if (!is_read_by_kernel(sort, array))
            continue;
        trace_path(sort->lane->tuning, "input in place");
        array->from = array_location(array->upload);
        array->upload = NULL;
        if (i == GPU_ARRAY_KEYS)
            sort->method_push.packed |= PUSH_UNTRUSTED;
    }
}

static Arrays claim_outputs(struct gpu_job *sort, bool over_bus_too)
{
    struct location outputs[2];

    for (unsigned i = GPU_ARRAY_KEYS; i <= GPU_ARRAY_VALUES; i++) {
        struct gpu_array *array = &sort->arrays[i];

        outputs[i] = array->to;
        if (is_addressable(sort, array->download) ||
            (over_bus_too && is_written_over_bus(sort, array))) {
            outputs[i] = array_location(array->download);
            array->download = NULL;
        }
    }
    return addresses_of(outputs);
}

Arrays copies_claim_outputs(struct gpu_job *sort)
{
    return claim_outputs(sort, false);
}

bool copies_need_submission(const struct gpu_job *sort)
{
    EACH_GPU_ARRAY (array, sort) {
        if (array->download && is_inline(array->download, sort->lane->tuning))
            return true;
    }
    return false;
}

bool copies_add_kernels(struct gpu_job *sort)
{
    bool crosses_bus = is_written_over_bus(sort, &sort->arrays[GPU_ARRAY_KEYS]) ||
                       is_written_over_bus(sort, &sort->arrays[GPU_ARRAY_VALUES]);

    gpu_job_add_copy(sort, claim_outputs(sort, true), gpu_job_buffers(sort, 0).to,
                     sort->output_count);
    if (crosses_bus)
        trace_path(sort->lane->tuning, "direct access");
    return crosses_bus;
}

/* *has_copied says whether a copy has been recorded, for this job or an earlier one. */
static bool record_downloads(struct gpu_job *sort, bool *has_copied, struct error *error)
{
    EACH_GPU_ARRAY (array, sort) {
        if (!array->download || !is_inline(array->download, sort->lane->tuning))
            continue;
        if (!*has_copied)
            stream_barrier(sort->stream, SCOPE_KERNEL, SCOPE_COPY);
        *has_copied = true;
        trace_path(sort->lane->tuning, "copied output");
        if (!stream_copy(sort->stream, array_location(array->download), array->to,
                         sort->output_count * array->width_bytes, error))
            return false;
    }
    return true;
}

bool copies_submit(struct gpu_job *sorts, size_t count, struct error *error)
{
    struct command_stream *stream = sorts->stream;
    bool has_copied = false;

    for (size_t i = 0; i < count; i++) {
        if (!record_downloads(&sorts[i], &has_copied, error))
            return false;
    }
    if (has_copied)
        stream_barrier(stream, SCOPE_COPY, SCOPE_HOST);
    stream_barrier(stream, SCOPE_KERNEL, SCOPE_HOST);
    return stream_submit(stream, error) && stream_drain(stream, error);
}

bool copies_download(struct gpu_job *sort, struct error *error)
{
    EACH_GPU_ARRAY (array, sort) {
        const struct array *output = array->download;

        if (output && !is_inline(output, sort->lane->tuning) &&
            !transfer_download(&sort->lane->down, output, array->to, 0,
                               sort->output_count * array->width_bytes, error))
            return false;
    }
    return true;
}
