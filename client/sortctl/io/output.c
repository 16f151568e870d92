/* Opens, writes and commits outputs, and removes temporary files on errors and signals. */
#include "client/sortctl/io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/base/memory.h"
#include "client/sortctl/base/progress.h"
#include "client/sortctl/io/permissions.h"

/* Temporary names that must not outlive the process: one for the keys, and one for the values. */
static _Atomic(const char *) temporaries[2];

static void remove_temporaries(void)
{
    for (size_t i = 0; i < ARRAY_LENGTH(temporaries); i++) {
        const char *path = temporaries[i];

        if (path)
            unlink(path);
    }
}

static void end_by_signal(int number)
{
    remove_temporaries();
    signal(number, SIG_DFL);
    raise(number);
}

static void swap_temporary(const char *old, const char *new)
{
    for (size_t i = 0; i < ARRAY_LENGTH(temporaries); i++) {
        if (temporaries[i] == old) {
            temporaries[i] = new;
            return;
        }
    }
    abort();
}

static void remove_on_exit(const char *path)
{
    static const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE, SIGALRM,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

    swap_temporary(NULL, path);
    at_quick_exit(remove_temporaries);
    for (size_t i = 0; i < ARRAY_LENGTH(signals); i++) {
        struct sigaction action;

        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(signals[i], &(struct sigaction){.sa_handler = end_by_signal}, NULL);
    }
}

/* The path of name in the folder that holds path. */
static char *sibling(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    int folder_length = slash && name[0] != '/' ? (int)(slash + 1 - path) : 0;

    return allocate_string("%.*s%s", folder_length, path, name);
}

/*
 * Where a path leads, even if nothing is there yet, with its folder in canonical form. NULL if it
 * leads through /proc, as /dev/stdout does: that names an open file, and no place in a folder.
 */
static char *follow_links(const char *path)
{
    char *current = allocate_string("%s", path);

    for (int hops = 0; hops <= MAXSYMLINKS * 2; hops++) {
        char resolved[PATH_MAX];
        char *folder = sibling(current, ".");

        if (!realpath(folder, resolved))
            die_errno(path);
        free(folder);

        char *place = allocate_string("%s/%s", resolved, basename(current));
        ssize_t length = readlink(place, resolved, sizeof resolved - 1);

        free(current);
        if (strncmp(place, "/proc/", strlen("/proc/")) == 0) {
            free(place);
            return NULL;
        }
        if (length < 0)
            return place;
        resolved[length] = '\0';
        current = sibling(place, resolved);
        free(place);
    }
    die(EXIT_REFUSED, "%s: %s", path, strerror(ELOOP));
}

/* A nameless file vanishes even on SIGKILL, but not every file system has them. */
static void open_temporary(struct output *output, mode_t mode)
{
    char *folder = sibling(output->target, "");
    uint64_t suffix;

    if (getrandom(&suffix, sizeof suffix, 0) < 0)
        die_errno("getrandom");
    output->temporary = allocate_string("%s.sortctl-%016" PRIx64, folder, suffix);
    remove_on_exit(output->temporary);

    output->fd = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    output->nameless = output->fd >= 0;
    if (!output->nameless)
        output->fd = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (output->fd < 0)
        die(EXIT_REFUSED, "%s: cannot create a file in its folder: %s", output->name,
            strerror(errno));
    free(folder);
}

static void open_replacement(struct output *output, const struct stat *old)
{
    if (access(output->target, W_OK))
        die_errno(output->name);
    open_temporary(output, S_IRUSR | S_IWUSR);
    permissions_copy(output->target, old, output->fd, output->name);
}

void output_open(struct output *output, const char *path)
{
    struct stat status;

    if (!path || strcmp(path, "-") == 0) {
        *output = (struct output){.name = "stdout", .fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)};
    } else {
        bool exists = stat(path, &status) == 0;

        if (!exists && (errno != ENOENT || !*path))
            die_errno(path);
        *output = (struct output){.name = path};
        if (!exists || S_ISREG(status.st_mode))
            output->target = follow_links(path);

        if (!output->target)
            output->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
        else if (exists)
            open_replacement(output, &status);
        else
            open_temporary(output, DEFFILEMODE);
    }
    if (output->fd < 0 || fstat(output->fd, &status))
        die_errno(output->name);
    output->may_show_on_terminal = S_ISFIFO(status.st_mode) || isatty(output->fd);
}

void output_open_scratch(struct output *output)
{
    static char name[PATH_MAX];
    const char *folder = getenv("TMPDIR");

    folder = folder && *folder ? folder : P_tmpdir;
    snprintf(name, sizeof name, "a temporary file in %s ($TMPDIR)", folder);

    char *path = allocate_string("%s/.sortctl-XXXXXX", folder);

    *output = (struct output){.name = name, .fd = mkostemp(path, O_CLOEXEC)};
    if (output->fd < 0 || unlink(path))
        die_errno(name);
    free(path);
}

bool output_names_descriptor(const char *path)
{
    char *target = follow_links(path);
    bool is_descriptor = !target;

    free(target);
    return is_descriptor;
}

bool output_collides(const struct output *a, const struct output *b)
{
    return a->target && b->target && strcmp(a->target, b->target) == 0;
}

void output_write(struct output *output, const void *data, size_t size_bytes)
{
    if (output->may_show_on_terminal)
        progress_stop();
    for (size_t done = 0; done < size_bytes;) {
        ssize_t put = write(output->fd, (const char *)data + done, size_bytes - done);

        if (put >= 0) {
            done += (size_t)put;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE && !output->reports_broken_pipe) {
            end_by_signal(SIGPIPE);
            quick_exit(EXIT_REFUSED); /* SIGPIPE is blocked. */
        } else if (errno != EINTR) {
            die_errno(output->name);
        }
    }
}

void output_commit(struct output *output)
{
    if (output->nameless) {
        char *self = allocate_string("/proc/self/fd/%d", output->fd);

        if (linkat(AT_FDCWD, self, AT_FDCWD, output->temporary, AT_SYMLINK_FOLLOW))
            die_errno(output->name);
        free(self);
    }
    if (close(output->fd))
        die_errno(output->name);
    if (output->target) {
        if (rename(output->temporary, output->target))
            die_errno(output->name);
        swap_temporary(output->temporary, NULL);
    }
    free(output->temporary);
    free(output->target);
    *output = (struct output){.fd = -1};
}
