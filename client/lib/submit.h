/* Turns a caller's sorts and copies into requests. */
#pragma once

#include "client/lib/job.h"

/* A Sort, with the messages that it points to. */
struct wire_job {
    Sortd__Wire__Sort sort;
    Sortd__Wire__Array arrays[ROLE_COUNT];
    Sortd__Wire__BitRange bits;
    Sortd__Wire__Segments segments;
    Sortd__Wire__Top top;
    Sortd__Wire__Point wait;
    Sortd__Wire__Point signal;
};

/* Both fail unless all the job's arrays are in buffers. */
sortd_error job_to_wire(sortd_client *client, const struct job *job, struct wire_job *wire);
sortd_error job_submit(sortd_client *client, const struct job *job, sortd_request **request);
