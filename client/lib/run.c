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
#include "client/lib/handle.h"
#include "client/lib/loan.h"
#include "client/lib/request.h"
#include "client/lib/stream.h"
#include "client/lib/submit.h"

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

/*
 * Ordinary memory is copied in and out by its length, so that has to be known here. Reading the
 * count for the daemon keeps it to one reading.
 */
static sortd_error settle_count(sortd_client *client, struct job *job)
{
    const sortd_array *source = &job->arrays[INDIRECT_COUNT];
    uint32_t count = 0;
    sortd_error error = SORTD_OK;

    if (job->element_bytes[INDIRECT_COUNT] == 0)
        return SORTD_OK;
    if (source->offset_bytes % sizeof count != 0)
        return fail(client, SORTD_E_INVALID,
                    "indirect_count: offset %" PRIu64
                    " is not aligned to the element size, 4 bytes",
                    source->offset_bytes);
    if (source->buffer)
        error = handle_check(client, &source->buffer->handle, "indirect_count");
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
    struct job lent = loan_apply(loan, job, room);
    sortd_request *request = NULL;
    sortd_error error = SORTD_OK;

    for (enum role role = 0; role < ROLE_COUNT && !error; role++)
        if (loan->is_lent[role] && !role_traits[role].is_output)
            error = stream_to_scratch(room, loan->offsets_bytes[role], job->arrays[role].memory,
                                      job_array_bytes(job, role));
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

/* A reservation brings its own room, which its jobs' arrays have to be in. */
static sortd_error run_reserved(sortd_client *client, const struct job *job,
                                const struct loan *loan, sortd_outcome *outcome)
{
    const sortd_reservation *reservation = job->options.reservation;
    sortd_error error = handle_check(client, &reservation->handle, "reservation");

    if (error)
        return error;
    if (!reservation->room)
        return fail(client, SORTD_E_INVALID,
                    "the job has ordinary memory, unlike the reserved one");
    if (loan->size_bytes > reservation->room->size_bytes)
        return fail(client, SORTD_E_INVALID,
                    "the job has more ordinary memory than the reservation is for");
    return run_in(client, reservation->room, job, loan, outcome);
}

static sortd_error run_lent(sortd_client *client, const struct job *job, const struct loan *loan,
                            sortd_outcome *outcome)
{
    sortd_buffer *stage;
    sortd_error error;

    if (job->options.reservation)
        return run_reserved(client, job, loan, outcome);
    if (loan_is_worth_streaming(loan, client, job)) {
        error = run_in_new(client, SORTD_BUFFER_DEVICE, job, loan, outcome);
        if (!loan_may_fall_back(error))
            return error;
    }
    if (loan->size_bytes > MOST_STAGE_BYTES)
        return run_in_new(client, SORTD_BUFFER_SHARED, job, loan, outcome);

    error = buffer_stage(client, loan->size_bytes, &stage);
    return error ? error : run_in(client, stage, job, loan, outcome);
}

sortd_error sortd_run(sortd_client *client, const sortd_job *job, sortd_outcome *outcome)
{
    struct job checked;

    sortd_error error = job_init(client, job, &checked);
    if (!error)
        error = outcome_check(client, outcome);
    if (!error)
        error = check_overlaps(client, &checked);
    if (!error)
        error = connection_check(client);
    if (error)
        return error;

    loan_adopt_shared(client, &checked);
    if (!loan_for(&checked).is_needed)
        return run_in(client, NULL, &checked, &(struct loan){0}, outcome);
    if (checked.options.wait.semaphore || checked.options.signal.semaphore)
        return fail(client, SORTD_E_INVALID,
                    "a job with a semaphore must have all its arrays in buffers");

    error = settle_count(client, &checked);
    if (error)
        return error;

    struct loan loan = loan_for(&checked);
    return loan.is_needed ? run_lent(client, &checked, &loan, outcome)
                          : run_in(client, NULL, &checked, &loan, outcome);
}

sortd_error sortd_sort(sortd_client *client, sortd_key_type type, void *keys, uint64_t count)
{
    sortd_job job = {sizeof job, .key_type = type, .count = count, .keys.memory = keys};

    return sortd_run(client, &job, NULL);
}
