#include "client/lib/errors.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A larger struct_size means that the caller never set it. */
#define MAX_STRUCT_BYTES 4096

void set_message(sortd_client *client, const char *format, ...)
{
    va_list arguments;
    int saved_errno = errno;

    va_start(arguments, format);
    vsnprintf(client->message, sizeof client->message, format, arguments);
    va_end(arguments);
    errno = saved_errno;
}

sortd_error error_from_errno(void)
{
    switch (errno) {
    case ENOMEM:
    case ENOBUFS:
    case ENOSPC:
        return SORTD_E_NO_MEMORY;
    case EMFILE:
    case ENFILE:
    case ETOOMANYREFS:
        return SORTD_E_LIMIT;
    case ETIMEDOUT:
        return SORTD_E_TIMEOUT;
    case EACCES:
    case EPERM:
        return SORTD_E_DENIED;
    case EINVAL:
    case EBADF:
    case ENAMETOOLONG:
        return SORTD_E_INVALID;
    default:
        return SORTD_E_FAILED;
    }
}

sortd_error check_flags(sortd_client *client, const char *what, uint32_t flags,
                        uint32_t known_flags)
{
    if (flags & ~known_flags)
        return fail(client, SORTD_E_UNSUPPORTED, "this library knows no %s flags 0x%x", what,
                    flags & ~known_flags);
    return SORTD_OK;
}

sortd_error check_struct_size(sortd_client *client, const char *what, uint32_t size_bytes,
                              size_t min_bytes)
{
    if (size_bytes < min_bytes || size_bytes > MAX_STRUCT_BYTES)
        return fail(client, SORTD_E_INVALID,
                    "the %s's struct_size is %u; set it to sizeof(sortd_%s)", what, size_bytes,
                    what);
    return SORTD_OK;
}

void copy_struct(void *to, size_t to_bytes, const void *from, size_t from_bytes)
{
    memset(to, 0, to_bytes);
    memcpy(to, from, min_u64(to_bytes, from_bytes));
}

sortd_error read_struct(sortd_client *client, const char *what, const void *given, size_t min_bytes,
                        void *known, size_t known_bytes)
{
    uint32_t given_bytes = *(const uint32_t *)given;
    sortd_error error = check_struct_size(client, what, given_bytes, min_bytes);
    if (error)
        return error;

    for (size_t at = known_bytes; at < given_bytes; at++)
        if (((const char *)given)[at])
            return fail(client, SORTD_E_UNSUPPORTED,
                        "the %s sets a field, at byte %zu, that libsortd %s lacks; upgrade it",
                        what, at, sortd_version());
    copy_struct(known, known_bytes, given, given_bytes);
    return SORTD_OK;
}
