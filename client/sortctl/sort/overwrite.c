/* Space is reserved and signals are ignored, so that only a crash can cut the copy short. */
#include "client/sortctl/sort/overwrite.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"

bool must_overwrite(const char *path)
{
    char resolved[PATH_MAX];
    struct statx status;

    if (statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, &status) || !S_ISREG(status.stx_mode) ||
        access(path, W_OK))
        return false;
    if (output_names_descriptor(path)) /* GNU sort empties the file, even if it is stdout. */
        return true;
    if (!realpath(path, resolved))
        return false;
    return status.stx_nlink > 1 || (status.stx_uid != geteuid() && geteuid() != 0) ||
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT || access(dirname(resolved), W_OK) != 0;
}

void overwrite(const char *path, const struct output *temporary)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGALRM, SIGTERM};
    off_t size_bytes = lseek(temporary->fd, 0, SEEK_END);
    int fd = open(path, O_WRONLY | O_CLOEXEC);

    if (fd < 0)
        die_errno(path);
    if (size_bytes && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, size_bytes) && errno != EOPNOTSUPP)
        die_errno(path);

    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++)
        signal(signals[i], SIG_IGN);
    for (off_t done = 0; done < size_bytes;) {
        if (sendfile(fd, temporary->fd, &done, (size_t)(size_bytes - done)) <= 0)
            die_errno(path);
    }
    if (ftruncate(fd, size_bytes) || close(fd))
        die_errno(path);
}
