/*
 * Runs a job and waits for it. Arrays in ordinary memory are copied into one staging buffer, sorted
 * there, and copied back. The caller's memory is written only after the sort has succeeded.
 *
 * A small job uses the client's own staging buffer. New shared pages cost more than sorting them,
 * so a large job uses a device buffer, and gets a new shared buffer only if that fails.
 */
#include <inttypes.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/call.h"
#include "client/lib/connection.h"
#include "client/lib/copy_queue.h"
#include "client/lib/errors.h"
#include "client/lib/handle.h"
#include "client/lib/staging_layout.h"
#include "client/lib/stream.h"
#include "client/lib/submit.h"
#include "client/lib/timeout.h"

#define BUSY_WAIT_US INT64_C(20000)

/* The caller starts and joins each helper in turn, which costs it as much as copying 1 MiB. */
#define BYTES_PER_HELPER (3 * MIB)

/* How one job's ordinary arrays are copied. */
struct copies {
    const struct client_array *narrowed; /* see narrow_indices(); or NULL */
    struct thread_pool *helpers;
};

/* 0 for an array that this process cannot see. */
static uintptr_t address_of(const sortd_array *array)
{
    if (!array->buffer)
        return (uintptr_t)array->memory;
    return array->buffer->data ? (uintptr_t)array->buffer->data + array->offset_bytes : 0;
}

static bool overlaps(const struct client_job *job, const struct client_array *output,
                     const struct client_array *other)
{
    uintptr_t a = address_of(&output->place);
    uintptr_t b = address_of(&other->place);
    bool is_in_place = a == b && output->follows_input && other == output - 1;

    if (other == output || is_in_place || !a || !b || job_array_bytes(job, output) == 0)
        return false;
    return a < b ? b - a < job_array_bytes(job, output) : a - b < job_array_bytes(job, other);
}

/* The daemon checks buffers against each other, but never learns where ordinary memory was. */
static sortd_error check_overlaps(sortd_client *client, const struct client_job *job)
{
    const struct client_array *end = job->arrays + job->array_count;

    for (const struct client_array *output = job->arrays; output < end; output++)
        for (const struct client_array *other = job->arrays; other < end; other++)
            if (output->is_output && !(output->place.buffer && other->place.buffer) &&
                overlaps(job, output, other))
                return fail(client, SORTD_E_INVALID,
                            "%s overlaps %s; an output is exactly its own input, or lies apart",
                            output->name, other->name);
    return SORTD_OK;
}

/*
 * Copying ordinary memory needs the real count, so the library reads an indirect count itself. The
 * daemon then gets a plain count, which keeps the promise that it is read only once.
 */
static sortd_error read_indirect_count(sortd_client *client, struct client_job *job)
{
    const struct client_array *array = job_remove_indirect_count(job);
    if (!array)
        return SORTD_OK;

    const sortd_array *source = &array->place;
    uint32_t count = 0;
    sortd_error error = SORTD_OK;

    if (source->offset_bytes % sizeof count != 0)
        return fail(client, SORTD_E_INVALID,
                    "indirect_count: offset %" PRIu64
                    " is not aligned to the element size, 4 bytes",
                    source->offset_bytes);
    if (source->buffer)
        error = handle_check(client, &source->buffer->handle, array->name);
    else
        memcpy(&count, source->memory, sizeof count);
    if (source->buffer && !error)
        error = sortd_buffer_read(source->buffer, source->offset_bytes, &count, sizeof count);

    job->options.count = min_u64(job->options.count, count);
    return error;
}

/*
 * Has the daemon give 4-byte indices where 8-byte ones go to ordinary memory, and returns their
 * array. They are quicker to sort and to transfer, and the copy out widens them.
 */
static const struct client_array *narrow_indices(struct client_job *job)
{
    sortd_job *options = &job->options;

    if (options->index_size_bytes != sizeof(uint64_t) || options->count > UINT32_MAX ||
        options->reservation)
        return NULL;
    for (struct client_array *array = job->arrays; array < job->arrays + job->array_count; array++)
        if (array->message_offset == offsetof(struct sort_message, sort.indices_out) &&
            !array->place.buffer) {
            array->element_bytes = options->index_size_bytes = sizeof(uint32_t);
            return array;
        }
    return NULL;
}

static struct thread_pool *start_helpers(const sortd_client *client, const struct client_job *job)
{
    uint64_t copied_bytes = 0;

    for (size_t i = 0; i < job->array_count; i++)
        if (!job->arrays[i].place.buffer && !job->arrays[i].is_duplicate)
            copied_bytes += job_array_bytes(job, &job->arrays[i]);

    uint64_t helper_count = copied_bytes / BYTES_PER_HELPER;
    return copy_helpers_new((unsigned)min_u64(client->copy_threads, 1 + helper_count));
}

/* Copies the results of a request that has succeeded into ordinary memory. */
static sortd_error copy_outputs(sortd_client *client, sortd_buffer *staging,
                                const struct client_job *job, const struct copies *copies,
                                sortd_request *request)
{
    const struct client_array *end = job->arrays + job->array_count;
    sortd_outcome outcome = {.struct_size = sizeof outcome};
    sortd_error error = sortd_request_wait(request, 0, &outcome);
    uint64_t max_count = job_has_variable_output(job) ? outcome.output_count : UINT64_MAX;

    client->limits.are_suspended = true;
    for (const struct client_array *array = job->arrays; array < end && !error; array++) {
        if (array->place.buffer || !array->is_output)
            continue;

        uint64_t count = min_u64(job_array_bytes(job, array) / array->element_bytes, max_count);
        error = error_after_writing(stream_from_staging(
            staging, array->staging_offset_bytes, (void *)array->place.memory,
            count * array->element_bytes, array == copies->narrowed, copies->helpers));
    }
    client->limits.are_suspended = false;
    return error;
}

static bool is_device_buffer(const sortd_buffer *buffer)
{
    return buffer && !buffer->data;
}

static bool uses_gpu_memory(const sortd_client *client, const sortd_buffer *staging,
                            const struct client_job *job)
{
    bool uses_device_buffer = is_device_buffer(staging);

    for (size_t i = 0; i < job->array_count; i++)
        uses_device_buffer |= is_device_buffer(job->arrays[i].place.buffer);
    return uses_device_buffer && client->backend == SORTD_BACKEND_GPU;
}

/* Copies in, sorts and copies out. `staging` is NULL if all the arrays are in buffers. */
static sortd_error run_in(sortd_client *client, sortd_buffer *staging, const struct client_job *job,
                          const struct copies *copies, sortd_outcome *outcome)
{
    const struct client_array *end = job->arrays + job->array_count;
    sortd_request *request = NULL;
    sortd_error error = SORTD_OK;

    /* Waking a thread can take as long as a job or a copy in GPU memory, so poll at first. */
    if (uses_gpu_memory(client, staging, job))
        client->limits.busy_until_us = now_us() + BUSY_WAIT_US;

    for (const struct client_array *array = job->arrays; array < end && !error; array++)
        if (!array->place.buffer && !array->is_output && !array->is_duplicate)
            error = stream_to_staging(staging, array->staging_offset_bytes, array->place.memory,
                                      job_array_bytes(job, array), copies->helpers);
    if (!error)
        error = job_submit(client, job, staging, &request);
    if (!error)
        error = call_finish(request);
    if (!error)
        error = copy_outputs(client, staging, job, copies, request);
    if (!error)
        error = sortd_request_wait(request, 0, outcome);
    client->limits.busy_until_us = 0;
    sortd_request_free(request);
    return error;
}

static sortd_error run_in_new(sortd_client *client, sortd_buffer_kind kind,
                              const struct client_job *job, const struct copies *copies,
                              sortd_outcome *outcome)
{
    sortd_buffer *staging;
    sortd_error error = staging_new(client, kind, job, &staging);
    if (error)
        return error;

    error = run_in(client, staging, job, copies, outcome);
    sortd_buffer_free(staging);
    return error;
}

/* A reserved job must use its reservation's staging buffer. */
static sortd_error run_reserved(sortd_client *client, const struct client_job *job,
                                const struct copies *copies, sortd_outcome *outcome)
{
    const sortd_reservation *reservation = job->options.reservation;
    sortd_error error = handle_check(client, &reservation->handle, "reservation");

    if (error)
        return error;
    if (!reservation->staging)
        return fail(client, SORTD_E_INVALID,
                    "the job has ordinary memory, unlike the reserved one");
    if (job->staging_bytes > reservation->staging->size_bytes)
        return fail(client, SORTD_E_INVALID,
                    "the job has more ordinary memory than the reservation is for");
    return run_in(client, reservation->staging, job, copies, outcome);
}

/* Chooses the staging buffer. */
static sortd_error run_staged(sortd_client *client, const struct client_job *job,
                              const struct copies *copies, sortd_outcome *outcome)
{
    sortd_buffer *staging;
    sortd_error error;

    if (job->options.reservation)
        return run_reserved(client, job, copies, outcome);
    if (staging_prefers_device(client, job)) {
        error = run_in_new(client, SORTD_BUFFER_DEVICE, job, copies, outcome);
        if (!staging_may_fall_back(error))
            return error;
    }
    if (job->staging_bytes > MAX_STAGING_BYTES)
        return run_in_new(client, SORTD_BUFFER_SHARED, job, copies, outcome);

    error = buffer_get_staging(client, job->staging_bytes, &staging);
    return error ? error : run_in(client, staging, job, copies, outcome);
}

sortd_error sortd_run(sortd_client *client, const sortd_job *job, sortd_outcome *outcome)
{
    struct client_job checked;

    sortd_error error = job_init(client, job, &checked);
    if (!error)
        error = outcome_check(client, outcome);
    if (!error)
        error = check_overlaps(client, &checked);
    if (!error)
        error = connection_check(client);
    if (error)
        return error;

    staging_skip_shared(client, &checked);
    if (staging_lay_out(&checked)) {
        if (checked.options.wait.semaphore || checked.options.signal.semaphore)
            return fail(client, SORTD_E_INVALID,
                        "a job with a semaphore must have all its arrays in buffers");
        error = read_indirect_count(client, &checked);
        if (error)
            return error;
    }

    struct copies copies = {.narrowed = narrow_indices(&checked)};

    /* Again, since the arrays may have become shorter, or none may be left to stage. */
    if (!staging_lay_out(&checked))
        return run_in(client, NULL, &checked, &copies, outcome);

    copies.helpers = start_helpers(client, &checked);
    error = run_staged(client, &checked, &copies, outcome);
    thread_pool_free(copies.helpers);
    return error;
}

sortd_error sortd_sort(sortd_client *client, sortd_key_type type, void *keys, uint64_t count)
{
    sortd_job job = {sizeof job, .key_type = type, .count = count, .keys.memory = keys};

    return sortd_run(client, &job, NULL);
}
