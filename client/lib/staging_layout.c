#include "client/lib/staging_layout.h"

#include "client/lib/buffer.h"

/* Above this, copying while the bus transfers saves more than a device buffer's requests cost. */
#define MIN_GPU_STREAM_BYTES (8 * MIB)

#define ALIGNMENT_BYTES 256

void staging_skip_shared(sortd_client *client, struct client_job *job)
{
    for (size_t i = 0; i < job->array_count; i++) {
        struct client_array *array = &job->arrays[i];
        const char *memory = array->place.memory;
        if (!memory || (uintptr_t)memory % array->element_bytes != 0)
            continue;

        sortd_buffer *buffer = buffer_containing(client, memory, job_array_bytes(job, array));
        if (buffer)
            array->place = (sortd_array){buffer, (uint64_t)(memory - buffer->data), NULL};
    }
}

/* Columns often share an array, such as the text that their strings lie in. */
static const struct client_array *find_original(const struct client_job *job,
                                                const struct client_array *array)
{
    if (job->options.column_count == 0 || array->is_output)
        return NULL;
    for (const struct client_array *other = job->arrays; other < array; other++)
        if (!other->place.buffer && !other->is_output &&
            other->place.memory == array->place.memory &&
            job_array_bytes(job, other) >= job_array_bytes(job, array))
            return other;
    return NULL;
}

bool staging_lay_out(struct client_job *job)
{
    bool is_needed = false;

    job->staging_bytes = 0;
    for (size_t i = 0; i < job->array_count; i++) {
        struct client_array *array = &job->arrays[i];
        if (array->place.buffer)
            continue;

        const struct client_array *original = find_original(job, array);

        array->is_duplicate = original != NULL;
        if (original) {
            array->staging_offset_bytes = original->staging_offset_bytes;
        } else if (array->follows_input && !array[-1].place.buffer) {
            /* The staged input is only a copy, so its output may overwrite it. */
            array->staging_offset_bytes = array[-1].staging_offset_bytes;
        } else {
            array->staging_offset_bytes = job->staging_bytes;
            job->staging_bytes +=
                ALIGNMENT_BYTES * div_round_up(job_array_bytes(job, array), ALIGNMENT_BYTES);
        }
        is_needed = true;
    }
    return is_needed;
}

bool staging_prefers_device(const sortd_client *client, const struct client_job *job)
{
    if (client->backend == SORTD_BACKEND_CPU)
        return job->staging_bytes > MAX_STAGING_BYTES;
    return job->staging_bytes > MIN_GPU_STREAM_BYTES &&
           job->options.algorithm != SORTD_ALGORITHM_CPU;
}

/* A job that is too large for the GPU may still run on the CPU, which needs a shared buffer. */
bool staging_may_fall_back(sortd_error error)
{
    return error == SORTD_E_NO_MEMORY || error == SORTD_E_LIMIT || error == SORTD_E_UNSUPPORTED;
}

sortd_error staging_new(sortd_client *client, sortd_buffer_kind kind, const struct client_job *job,
                        sortd_buffer **staging)
{
    for (size_t i = 0; i < job->array_count && kind == SORTD_BUFFER_DEVICE; i++) {
        const sortd_buffer *buffer = job->arrays[i].place.buffer;

        if (buffer && !buffer->data)
            return buffer_new_on_device(client, buffer->handle.device, job->staging_bytes, staging);
    }
    return sortd_buffer_new(client, kind, job->staging_bytes, 0, staging);
}
