/* Jobs on u64 keys that are followed, in one buffer, by their 8-byte values. */
#pragma once

#include "tests/support/verify.h"

/* Sorts them in place, from the buffer's start. */
static inline sortd_job pairs_job(sortd_buffer *buffer, uint64_t count, sortd_algorithm algorithm)
{
    return (sortd_job){
        sizeof(sortd_job),      .key_type = SORTD_U64, .count = count,
        .algorithm = algorithm, .keys.buffer = buffer, .values = {buffer, 8 * count, NULL},
        .value_size_bytes = 8,
    };
}

static inline struct records pairs_at(const uint64_t *words, uint64_t count)
{
    return (struct records){{.type = SORTD_U64}, count, words, words + count, 8};
}
