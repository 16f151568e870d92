#include "client/lib/loan.h"

#include "client/lib/buffer.h"

/* From here up, overlapping the bus with the copying repays a device buffer's extra requests. */
#define LEAST_GPU_STREAM_BYTES (8 * MIB)

#define ROOM_ALIGNMENT_BYTES 256

void loan_adopt_shared(sortd_client *client, struct job *job)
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

struct loan loan_for(const struct job *job)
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

bool loan_is_worth_streaming(const struct loan *loan, const sortd_client *client,
                             const struct job *job)
{
    if (client->backend == SORTD_BACKEND_CPU)
        return loan->size_bytes > MOST_STAGE_BYTES;
    return loan->size_bytes > LEAST_GPU_STREAM_BYTES &&
           job->options.algorithm != SORTD_ALGORITHM_CPU;
}

/* What is too much for the GPU may suit the CPU, which needs a shared buffer. */
bool loan_may_fall_back(sortd_error error)
{
    return error == SORTD_E_NO_MEMORY || error == SORTD_E_LIMIT || error == SORTD_E_UNSUPPORTED;
}

struct job loan_apply(const struct loan *loan, const struct job *job, sortd_buffer *room)
{
    struct job lent = *job;

    for (enum role role = 0; role < ROLE_COUNT; role++)
        if (loan->is_lent[role])
            lent.arrays[role] = (sortd_array){room, loan->offsets_bytes[role], NULL};
    return lent;
}
