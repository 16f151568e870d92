/*
 * Runs a job whose arrays may be ordinary memory, by lending those arrays room in one buffer.
 *
 * Small jobs borrow the client's stage. Fresh shared pages cost more than sorting them, so large
 * jobs stream into a device buffer, and get shared memory of their own only as a last resort.
 * The caller's memory is written only after the sort has succeeded.
 */
#include <inttypes.h>
#include <string.h>

#include "client/lib/buffer.h"
#include "client/lib/connection.h"
#include "client/lib/job.h"
#include "client/lib/request.h"
#include "client/lib/stream.h"

/* From here up, overlapping the bus with the copying repays a device buffer's extra requests. */
#define LEAST_GPU_STREAM_BYTES (8 * MIB)

#define ROOM_ALIGNMENT_BYTES 256

/* Where a job's ordinary arrays go in the lent buffer. */
struct loan {
    bool is_lent[ROLE_COUNT];
    uint64_t offsets_bytes[ROLE_COUNT];
    uint64_t size_bytes;
    bool is_needed;
};

/* 0 for an array that this process cannot see. */
static uintptr_t address_of(const sortd_array *array)
{
    if (!array->buffer)
        return (uintptr_t)array->memory;
    return array->buffer->data ? (uintptr_t)array->buffer->data + array->offset_bytes : 0;
}

/* The daemon checks buffers against each other, but never learns where ordinary memory was. */
static sortd_error check_overlaps(sortd_client *client, const struct job *job)
{
    for (enum role output = 0; output < ROLE_COUNT; output++) {
        for (enum role other = 0; other < ROLE_COUNT && role_traits[output].is_output; other++) {
            uintptr_t a = address_of(&job->arrays[output]);
            uintptr_t b = address_of(&job->arrays[other]);
            bool is_in_place = a == b && other == role_traits[output].input;

            if (other == output || is_in_place || !a || !b || job_array_bytes(job, output) == 0 ||
                (job->arrays[output].buffer && job->arrays[other].buffer))
                continue;
            if (a < b ? b - a < job_array_bytes(job, output) : a - b < job_array_bytes(job, other))
                return fail(client, SORTD_E_INVALID,
                            "%s overlaps %s; an output is exactly its own input, or lies apart",
                            role_traits[output].name, role_traits[other].name);
        }
    }
    return SORTD_OK;
}

/* A pointer into one of the client's shared buffers needs no copy. */
static void adopt_shared_memory(sortd_client *client, struct job *job)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const char *memory = job->arrays[role].memory;
        if (!memory || (uintptr_t)memory % job->element_bytes[role] != 0)
            continue;

        sortd_buffer *buffer = buffer_holding(client, memory, job_array_bytes(job, role));
        if (buffer)
            job->arrays[role] = (sortd_array){buffer, (uint64_t)(memory - buffer->data), NULL};
    }
}

static struct loan loan_for(const struct job *job)
{
    struct loan loan = {0};

    for (enum role role = 0; role < ROLE_COUNT; role++) {
        enum role input = role_traits[role].input;
        if (job->element_bytes[role] == 0 || job->arrays[role].buffer)
            continue;

        /* The lent copy of an input is ours to overwrite. */
        if (loan.is_lent[input]) {
            loan.offsets_bytes[role] = loan.offsets_bytes[input];
        } else {
            loan.offsets_bytes[role] = loan.size_bytes;
            loan.size_bytes +=
                ROOM_ALIGNMENT_BYTES * units_in(job_array_bytes(job, role), ROOM_ALIGNMENT_BYTES);
        }
        loan.is_lent[role] = true;
        loan.is_needed = true;
    }
    return loan;
}

/*
 * Ordinary memory is copied in and out by its length, so that has to be known here. Reading the
 * count for the daemon keeps it to one reading.
 */
static sortd_error settle_count(sortd_client *client, struct job *job)
{
    const sortd_array *source = &job->arrays[INDIRECT_COUNT];
    uint32_t count = 0;
    sortd_error error = SORTD_OK;

    if (job->element_bytes[INDIRECT_COUNT] == 0 || !loan_for(job).is_needed)
        return SORTD_OK;
    if (source->offset_bytes % sizeof count != 0)
        return fail(client, SORTD_E_INVALID,
                    "indirect_count: offset %" PRIu64
                    " is not aligned to the element size, 4 bytes",
                    source->offset_bytes);
    if (source->buffer)
        error = buffer_check(client, source->buffer, "indirect_count");
    else
        memcpy(&count, source->memory, sizeof count);
    if (source->buffer && !error)
        error = sortd_buffer_read(source->buffer, source->offset_bytes, &count, sizeof count);

    job->options.count = least(job->options.count, count);
    job->element_bytes[INDIRECT_COUNT] = 0;
    return error;
}

/* room is NULL if the loan is not needed. */
static sortd_error run_in(sortd_client *client, sortd_buffer *room, const struct job *job,
                          const struct loan *loan, sortd_outcome *outcome)
{
    struct job lent = *job;
    sortd_request *request = NULL;
    sortd_error error = SORTD_OK;

    for (enum role role = 0; role < ROLE_COUNT && !error; role++) {
        if (!loan->is_lent[role])
            continue;
        lent.arrays[role] = (sortd_array){room, loan->offsets_bytes[role], NULL};
        if (!role_traits[role].is_output)
            error = stream_to_scratch(room, loan->offsets_bytes[role], job->arrays[role].memory,
                                      job_array_bytes(job, role));
    }
    if (!error)
        error = job_submit(client, &lent, &request);
    if (!error)
        error = request_finish(request);

    client->patience.is_committed = true;
    for (enum role role = 0; role < ROLE_COUNT && !error; role++)
        if (loan->is_lent[role] && role_traits[role].is_output)
            error = past_refusing(sortd_buffer_read(room, loan->offsets_bytes[role],
                                                    (void *)job->arrays[role].memory,
                                                    job_array_bytes(job, role)));
    client->patience.is_committed = false;

    if (!error)
        error = sortd_request_wait(request, 0, outcome);
    sortd_request_free(request);
    return error;
}

static sortd_error run_in_new(sortd_client *client, sortd_buffer_kind kind, const struct job *job,
                              const struct loan *loan, sortd_outcome *outcome)
{
    sortd_buffer *room;
    sortd_error error = sortd_buffer_new(client, kind, loan->size_bytes, 0, &room);
    if (error)
        return error;

    error = run_in(client, room, job, loan, outcome);
    sortd_buffer_free(room);
    return error;
}

static bool is_worth_streaming(const sortd_client *client, const struct job *job,
                               const struct loan *loan)
{
    if (client->backend == SORTD_BACKEND_CPU)
        return loan->size_bytes > MOST_STAGE_BYTES;
    return loan->size_bytes > LEAST_GPU_STREAM_BYTES &&
           job->options.algorithm != SORTD_ALGORITHM_CPU;
}

sortd_error sortd_run(sortd_client *client, const sortd_job *job, sortd_outcome *outcome)
{
    struct job checked;
    sortd_buffer *stage = NULL;

    sortd_error error = job_init(client, job, &checked);
    if (!error)
        error = outcome_check(client, outcome);
    if (!error)
        error = check_overlaps(client, &checked);
    if (!error)
        error = connection_check(client);
    if (error)
        return error;

    adopt_shared_memory(client, &checked);
    error = settle_count(client, &checked);
    if (error)
        return error;

    struct loan loan = loan_for(&checked);
    if (is_worth_streaming(client, &checked, &loan)) {
        error = run_in_new(client, SORTD_BUFFER_DEVICE, &checked, &loan, outcome);

        /* What is too much for the GPU may suit the CPU, which needs a shared buffer. */
        if (error != SORTD_E_NO_MEMORY && error != SORTD_E_LIMIT && error != SORTD_E_UNSUPPORTED)
            return error;
    }
    if (loan.size_bytes > MOST_STAGE_BYTES)
        return run_in_new(client, SORTD_BUFFER_SHARED, &checked, &loan, outcome);

    error = loan.is_needed ? buffer_stage(client, loan.size_bytes, &stage) : SORTD_OK;
    return error ? error : run_in(client, stage, &checked, &loan, outcome);
}

sortd_error sortd_sort(sortd_client *client, sortd_key_type type, void *keys, uint64_t count)
{
    sortd_job job = {sizeof job, .key_type = type, .count = count, .keys.memory = keys};

    return sortd_run(client, &job, NULL);
}
