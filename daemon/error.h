/*
 * The daemon's one error convention: a function that can fail takes a struct error last, and
 * returns false or NULL once it has filled that in. The message is written for the client to read.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum error_code {
    ERROR_NONE,

    /* Refusals: no buffer was touched. */
    ERROR_INVALID,
    ERROR_UNSUPPORTED,
    ERROR_NO_MEMORY,
    ERROR_LIMIT,
    ERROR_DENIED,
    ERROR_CANCELLED,
    ERROR_STOPPING,

    /* Failures: the job's output is undefined. */
    ERROR_DEVICE_LOST,
    ERROR_FAILED,
};

struct error {
    enum error_code code;
    char message[252];
};

__attribute__((format(printf, 3, 4))) void error_format(struct error *error, enum error_code code,
                                                        const char *format, ...);

/* Fills in the error and is false, for `return error_set(...)`. A macro, so analysers see that. */
#define error_set(...) (error_format(__VA_ARGS__), false)

/* Zeroed memory for free(), or NULL with the error filled in. */
__attribute__((malloc)) void *error_calloc(size_t size_bytes, struct error *error);
