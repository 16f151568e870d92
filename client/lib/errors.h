/*
 * Reporting errors, and the checks of arguments that several calls share.
 *
 * A function that can fail returns a sortd_error, having set the client's message with fail().
 */
#pragma once

#include "client/lib/internal.h"

/* The format may use %m. */
__attribute__((format(printf, 2, 3))) void set_message(sortd_client *client, const char *format,
                                                       ...);

/* Sets the message and evaluates to the error. It is a macro so that static analysers see that. */
#define fail(client, error, ...) (set_message(client, __VA_ARGS__), (error))

sortd_error error_from_errno(void);

/* A refusal promises that nothing was written, so after a write it becomes SORTD_E_FAILED. */
static inline sortd_error error_after_writing(sortd_error error)
{
    return sortd_error_is_refusal(error) ? SORTD_E_FAILED : error;
}

/* Fails if flags has a bit that is not in known_flags. `what` names them, such as "job". */
sortd_error check_flags(sortd_client *client, const char *what, uint32_t flags,
                        uint32_t known_flags);

/* The size of a public struct up to and including this field. */
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof((type *)0)->field)

/* Checks the struct_size of a caller's struct. `what` is its type's name without "sortd_". */
sortd_error check_struct_size(sortd_client *client, const char *what, uint32_t size_bytes,
                              size_t min_bytes);

/* Copies between two versions of a public struct. Fields that the source lacks become zero. */
void copy_struct(void *to, size_t to_bytes, const void *from, size_t from_bytes);

/*
 * Reads a caller's struct, which starts with struct_size. One from an older header is padded with
 * zeros. In a newer one, the new fields must be zero.
 */
sortd_error read_struct(sortd_client *client, const char *what, const void *given, size_t min_bytes,
                        void *known, size_t known_bytes);
