/* The room in one buffer that a job's arrays in ordinary memory are lent. */
#pragma once

#include "client/lib/job.h"

struct loan {
    bool is_lent[ROLE_COUNT];
    uint64_t offsets_bytes[ROLE_COUNT];
    uint64_t size_bytes;
    bool is_needed;
};

/* A pointer into one of the client's shared buffers needs no loan, and becomes that buffer. */
void loan_adopt_shared(sortd_client *client, struct job *job);

struct loan loan_for(const struct job *job);

/* Whether a device buffer is the better room for it. */
bool loan_is_worth_streaming(const struct loan *loan, const sortd_client *client,
                             const struct job *job);

/* Whether a shared buffer may do where a device buffer gave this result. */
bool loan_may_fall_back(sortd_error error);

/* The job with its lent arrays in the room, which is NULL if the loan is not needed. */
struct job loan_apply(const struct loan *loan, const struct job *job, sortd_buffer *room);
