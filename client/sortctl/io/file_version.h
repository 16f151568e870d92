/*
 * Notices that a regular file was rewritten while it was being read. What was read may then be a
 * mixture of two contents, or hold the zeros of a file that was truncated and has grown again.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#define FILE_TAIL_BYTES 64

struct file_version {
    off_t size_bytes; /* 0 for a file that is not to be checked */
    struct timespec modified;
    char tail[FILE_TAIL_BYTES];
};

/* For a file of at least FILE_TAIL_BYTES. The name is for messages. */
struct file_version file_version_take(int fd, const struct stat *status, const char *name);

/*
 * Dies if the file has changed. With may_grow, as for a log, a longer file that still has its old
 * last bytes in their place is taken to have been appended to.
 */
void file_version_check(const struct file_version *version, int fd, bool may_grow,
                        const char *name);
