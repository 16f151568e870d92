/* A caller's job, brought to this library's version, with its defaults filled in. */
#pragma once

#include "client/lib/client.h"

enum role {
    KEYS,
    KEYS_OUT,
    VALUES,
    VALUES_OUT,
    INDICES_OUT,
    SEGMENTS,
    INDIRECT_COUNT,
    ROLE_COUNT,
};

struct role_traits {
    const char *name;
    bool is_output;
    enum role input; /* the array that it may be the same as; itself if there is none */
};

extern const struct role_traits role_traits[ROLE_COUNT];

struct job {
    sortd_job options; /* but for its arrays, which are below */
    sortd_array arrays[ROLE_COUNT];
    uint32_t element_bytes[ROLE_COUNT]; /* 0 for an array that the job lacks */
};

/* Checks what the library has to rely on. The rest is for the daemon to judge. */
sortd_error job_init(sortd_client *client, const sortd_job *given, struct job *job);

uint64_t job_array_bytes(const struct job *job, enum role role);
