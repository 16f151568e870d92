/* Checks a caller's sortd_job, fills in its defaults, and lists its arrays for the other files. */
#pragma once

#include "client/lib/key_type.h"

enum {
    OWN_JOB_ARRAYS = 7,
    ARRAYS_PER_COLUMN = 4,
    MAX_JOB_ARRAYS = OWN_JOB_ARRAYS + SORTD_MAX_COLUMNS * ARRAYS_PER_COLUMN,
};

/* A Sort message, with the messages that it points to. */
struct sort_message {
    Sortd__Wire__Sort sort;
    Sortd__Wire__Array arrays[MAX_JOB_ARRAYS];
    Sortd__Wire__BitRange bits;
    Sortd__Wire__Segments segments;
    Sortd__Wire__Top top;
    Sortd__Wire__Point wait;
    Sortd__Wire__Point signal;
    Sortd__Wire__Device device;
    Sortd__Wire__Column columns[SORTD_MAX_COLUMNS];
    Sortd__Wire__Column *column_list[SORTD_MAX_COLUMNS];
};

struct client_array {
    char name[24]; /* of its field in sortd_job */
    sortd_array place;
    size_t message_offset; /* of the pointer to it in a struct sort_message */
    uint32_t element_bytes;
    bool is_output;
    bool follows_input;   /* the array before it in the list is its own input */
    bool is_duplicate;    /* of an earlier input, whose place in the staging buffer it shares */
    bool has_fixed_count; /* rather than an element for each key */
    uint64_t fixed_count;
    const char *size_field;        /* that element_bytes came from, if the caller chose it */
    uint64_t staging_offset_bytes; /* if it is not in a buffer; see staging_layout.h */
};

struct client_job {
    sortd_job options; /* read the arrays from the list below, not from here */
    const struct client_key_type *key_type;
    sortd_column columns[SORTD_MAX_COLUMNS];
    struct client_array arrays[MAX_JOB_ARRAYS];
    size_t array_count;
    uint64_t staging_bytes;
};

/* Checks only what the library itself relies on. The daemon checks the rest. */
sortd_error job_init(sortd_client *client, const sortd_job *given, struct client_job *job);

uint64_t job_array_bytes(const struct client_job *job, const struct client_array *array);

/* Whether the daemon decides how much of the outputs is written: in a top-k with segments. */
bool job_has_variable_output(const struct client_job *job);

/* Removes the indirect count from the job's arrays and returns it. NULL if the job has none. */
const struct client_array *job_remove_indirect_count(struct client_job *job);
