/* The time is that of the content, so a file may be renamed or deleted while it is read. */
#include "client/sortctl/io/file_version.h"

#include <string.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"

static void read_tail(int fd, off_t size_bytes, const char *name, char *tail)
{
    if (pread(fd, tail, FILE_TAIL_BYTES, size_bytes - FILE_TAIL_BYTES) < 0)
        die_errno(name);
}

struct file_version file_version_take(int fd, const struct stat *status, const char *name)
{
    struct file_version version = {status->st_size, .modified = status->st_mtim};

    read_tail(fd, version.size_bytes, name, version.tail);
    return version;
}

static bool was_appended_to(const struct file_version *version, int fd, const char *name)
{
    char tail[FILE_TAIL_BYTES] = "";

    read_tail(fd, version->size_bytes, name, tail);
    return memcmp(tail, version->tail, sizeof tail) == 0;
}

void file_version_check(const struct file_version *version, int fd, bool may_grow, const char *name)
{
    struct stat status;

    if (!version->size_bytes)
        return;
    if (fstat(fd, &status))
        die_errno(name);
    if (status.st_size == version->size_bytes &&
        status.st_mtim.tv_sec == version->modified.tv_sec &&
        status.st_mtim.tv_nsec == version->modified.tv_nsec)
        return;
    if (!may_grow || status.st_size <= version->size_bytes || !was_appended_to(version, fd, name))
        die(EXIT_REFUSED, "%s: the file changed while it was being read", name);
}
