/*
 * After a rename, the writer goes on in the old file until it reopens its log, so that file stays
 * open for a while. A truncation shows in the bytes that were read last, which are then gone or
 * different; what had not been read by then is taken from the copy, if there is one. The input
 * changes files only at the end of a line.
 */
#include "client/sortctl/logs/stream/follow.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/sortctl/base/die.h"
#include "client/sortctl/logs/bundle/rotation.h"
#include "client/sortctl/logs/calendar.h"

#define TAIL_BYTES 1024
#define OLD_FILE_IDLE_MS 60000
#define MAX_IDLE_OLD_FILES 4

struct followed_file {
    struct followed_file *newer; /* NULL for the one that had the path when it was last looked up */
    int fd;
    struct stat status;
    double last_read_ms;
    off_t offset;
    bool in_hole;      /* a writer that keeps its offset leaves NULs before it after a truncation */
    int64_t copied_ns; /* copies that are no newer have been read; 0 until it is truncated */
    size_t tail_size;
    char tail[TAIL_BYTES]; /* what comes just before the offset */
};

struct follower {
    struct input_filter filter; /* first, so that a pointer to it is one to this struct */
    const char *path;
    struct followed_file *oldest;
    bool has_looked; /* a byte-order mark that was there at the first look is left to the reader */
    bool in_line;
    struct followed_file *line_file; /* where that line goes on; NULL if nowhere */
};

/* NULL if there is no such file at the moment. */
static struct followed_file *file_open(const char *path)
{
    struct followed_file file = {.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY),
                                 .last_read_ms = now_ms()};

    if (file.fd < 0)
        return NULL;
    if (fstat(file.fd, &file.status) || !S_ISREG(file.status.st_mode)) {
        close(file.fd);
        return NULL;
    }
    return memcpy(allocate(1, sizeof file), &file, sizeof file);
}

/* Returns the next file of its list. */
static struct followed_file *file_close(struct followed_file *file)
{
    struct followed_file *newer = file->newer;

    close(file->fd);
    free(file);
    return newer;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int64_t modified_ns(const struct stat *status)
{
    return clamp_ns((__int128)status->st_mtim.tv_sec * SECOND_NS + status->st_mtim.tv_nsec);
}

/* Whether a file has the bytes that were last read of this one, in the same place. */
static bool has_tail(int fd, const struct followed_file *file)
{
    char tail[TAIL_BYTES];
    ssize_t size = (ssize_t)file->tail_size;

    return pread(fd, tail, file->tail_size, file->offset - size) == size &&
           memcmp(tail, file->tail, file->tail_size) == 0;
}

static void file_advance(struct followed_file *file, const char *bytes, size_t size)
{
    size_t fresh = MIN(size, TAIL_BYTES);
    size_t kept = MIN(file->tail_size, TAIL_BYTES - fresh);

    memmove(file->tail, file->tail + file->tail_size - kept, kept);
    memcpy(file->tail + kept, bytes + size - fresh, fresh);
    file->tail_size = kept + fresh;
    file->offset += (off_t)size;
    file->last_read_ms = now_ms();
}

static int compare_newest_first(const struct dirent **a, const struct dirent **b)
{
    struct rotated_name a_name = rotation_read_name((*a)->d_name);
    struct rotated_name b_name = rotation_read_name((*b)->d_name);

    return rotation_compare(&b_name, &a_name);
}

static struct followed_file *open_sibling(const char *folder, const char *stem, const char *entry)
{
    struct rotated_name name = rotation_read_name(entry);

    if (name.kind == NOT_ROTATED || *name.suffix.end || substr_compare(name.stem, substr_of(stem)))
        return NULL;

    char *path = allocate_string("%s/%s", folder, entry);
    struct followed_file *file = file_open(path);

    free(path);
    return file;
}

/* Opens the rotated siblings that are not compressed, and returns them oldest first. */
static struct followed_file *open_siblings(const char *path)
{
    char *folder = realpath(path, NULL);
    char *slash = folder ? strrchr(folder, '/') : NULL;
    struct followed_file *oldest = NULL;
    struct dirent **entries = NULL;

    if (slash)
        *slash = '\0';

    int count = slash ? scandir(*folder ? folder : "/", &entries, NULL, compare_newest_first) : 0;

    for (int i = 0; i < count; free(entries[i++])) {
        struct followed_file *sibling = open_sibling(folder, slash + 1, entries[i]->d_name);

        if (sibling) {
            sibling->newer = oldest;
            oldest = sibling;
        }
    }
    free(entries);
    free(folder);
    return oldest;
}

/*
 * Opens the rotated sibling that is the given file, or if by_content a copy of it, and any that
 * were rotated after that one. Returns them oldest first, or NULL if it is not found.
 */
static struct followed_file *open_siblings_since(const char *path, const struct followed_file *file,
                                                 bool by_content)
{
    struct followed_file *oldest = open_siblings(path);
    const struct followed_file *found = NULL;

    for (const struct followed_file *sibling = oldest; sibling; sibling = sibling->newer) {
        if (by_content ? has_tail(sibling->fd, file)
                       : is_same_file(&sibling->status, &file->status))
            found = sibling;
    }
    while (oldest != found)
        oldest = file_close(oldest);
    return oldest;
}

static struct followed_file *newest_of(struct followed_file *file)
{
    while (file->newer)
        file = file->newer;
    return file;
}

/* Puts the file's copy before it in the list, to be read on from the same offset. */
static void restart_truncated(struct follower *follower, struct followed_file **link)
{
    struct followed_file *file = *link;
    struct followed_file *copy = open_siblings_since(follower->path, file, true);

    if (copy) {
        file_advance(copy, file->tail, file->tail_size);
        copy->offset = file->offset;
        newest_of(copy)->newer = file;
        *link = copy;
    }
    if (follower->line_file == file)
        follower->line_file = copy;
    file->offset = 0;
    file->tail_size = 0;
    file->in_hole = true;
    if (fstat(file->fd, &file->status))
        die_errno(follower->path);
    file->copied_ns = modified_ns(&file->status);
}

/* Whether a file still has what a copy starts with, and so has not been truncated since. */
static bool is_still_in(const struct followed_file *copy, const struct followed_file *file)
{
    char copy_head[TAIL_BYTES];
    char file_head[TAIL_BYTES];
    ssize_t size = pread(copy->fd, copy_head, sizeof copy_head, 0);

    return size <= 0 || (pread(file->fd, file_head, (size_t)size, 0) == size &&
                         memcmp(copy_head, file_head, (size_t)size) == 0);
}

/*
 * If nothing has been read since a truncation, there are no bytes in which the next one could show.
 * It shows in a copy that was made since, which is put before the file in the list.
 */
static void add_unseen_copies(struct follower *follower, struct followed_file **link)
{
    struct followed_file *file = *link;
    int64_t last_modified_ns = modified_ns(&file->status);
    int64_t copied_ns = file->copied_ns;
    struct stat status;

    if (fstat(file->fd, &file->status) || modified_ns(&file->status) == last_modified_ns)
        return;

    struct followed_file *copy = open_siblings(follower->path);
    bool is_renamed = stat(follower->path, &status) || !is_same_file(&status, &file->status);

    while (copy) {
        if (is_renamed || modified_ns(&copy->status) <= copied_ns || is_still_in(copy, file)) {
            copy = file_close(copy);
            continue;
        }

        struct followed_file *next = copy->newer;

        file->copied_ns = MAX(file->copied_ns, modified_ns(&copy->status));
        copy->in_hole = true;
        copy->newer = file;
        *link = copy;
        link = &copy->newer;
        copy = next;
    }
}

/* Adds the file that has the path, if that is a new one, and any that had the path in between. */
static bool open_successors(struct follower *follower)
{
    struct followed_file *last = newest_of(follower->oldest);
    struct stat status;

    if (stat(follower->path, &status) || is_same_file(&status, &last->status))
        return false;

    struct followed_file *current = file_open(follower->path);

    if (!current)
        return false;

    struct followed_file *missed = open_siblings_since(follower->path, last, false);

    last->last_read_ms = now_ms(); /* It may have been idle, and its writer may not be. */

    /* The first is the one that is open, and the current one may have been rotated meanwhile. */
    for (missed = missed ? file_close(missed) : NULL;
         missed && !is_same_file(&missed->status, &current->status); missed = missed->newer)
        last = last->newer = missed;
    while (missed)
        missed = file_close(missed);
    last->newer = current;
    return true;
}

/* Call it when every file has been read to its end. */
static void close_idle_files(struct follower *follower)
{
    size_t old_count = 0;

    for (const struct followed_file *file = follower->oldest; file->newer; file = file->newer)
        old_count++;
    for (; old_count > MAX_IDLE_OLD_FILES ||
           (old_count && now_ms() - follower->oldest->last_read_ms > OLD_FILE_IDLE_MS);
         old_count--) {
        if (follower->line_file == follower->oldest)
            follower->line_file = NULL;
        follower->oldest = file_close(follower->oldest);
    }
}

/* Returns whether the file starts with one. */
static bool skip_byte_order_mark(struct followed_file *file)
{
    static const char mark[] = {'\xef', '\xbb', '\xbf'};
    char head[sizeof mark];

    if (pread(file->fd, head, sizeof head, 0) != sizeof head ||
        memcmp(head, mark, sizeof mark) != 0)
        return false;
    file_advance(file, mark, sizeof mark);
    return true;
}

/* The file's next bytes, which stay unread. The tail is checked afterwards, so they follow it. */
static size_t peek_file(struct follower *follower, struct followed_file **link, char *to,
                        size_t size_bytes)
{
    if ((*link)->copied_ns && !(*link)->tail_size)
        add_unseen_copies(follower, link);
    for (;;) {
        struct followed_file *file = *link;
        ssize_t got = pread(file->fd, to, size_bytes, file->offset);
        ssize_t nuls = 0;

        if (got < 0)
            die_errno(follower->path);
        while (file->in_hole && nuls < got && !to[nuls])
            nuls++;
        if (!has_tail(file->fd, file)) {
            if (file->newer)
                return 0; /* An old copy is being overwritten by the next. */
            restart_truncated(follower, link);
        } else if (nuls) {
            file->offset += nuls;
        } else if (!got || file->offset || !follower->has_looked || !skip_byte_order_mark(file)) {
            file->in_hole &= !got;
            return (size_t)got;
        }
    }
}

static size_t read_oldest(struct follower *follower, char *to, size_t size_bytes)
{
    struct followed_file **link = &follower->oldest;

    while (follower->in_line && follower->line_file && *link != follower->line_file)
        link = &(*link)->newer;
    for (; *link; link = &(*link)->newer) {
        size_t got = peek_file(follower, link, to, size_bytes);

        if (!got)
            continue;
        if (follower->in_line && follower->line_file != *link) {
            *to = '\n';
            got = 1;
        } else {
            file_advance(*link, to, got);
        }
        follower->in_line = to[got - 1] != '\n';
        follower->line_file = *link;
        return got;
    }
    return 0;
}

static size_t read_followed(struct input_filter *filter, char *to, size_t size_bytes)
{
    struct follower *follower = (struct follower *)filter;
    size_t got = read_oldest(follower, to, size_bytes);

    follower->has_looked = true;
    if (!got && !follower->in_line)
        close_idle_files(follower);
    if (!got && open_successors(follower))
        got = read_oldest(follower, to, size_bytes);
    return got;
}

static void free_follower(struct input_filter *filter)
{
    struct follower *follower = (struct follower *)filter;

    while (follower->oldest)
        follower->oldest = file_close(follower->oldest);
    free(follower);
}

void follow_open(const char *path, struct input *input)
{
    struct follower *follower = allocate(1, sizeof *follower);

    *follower = (struct follower){
        {read_followed, free_follower, .waiting = true}, path, .oldest = file_open(path)};
    if (!follower->oldest)
        die_errno(path);
    *input =
        (struct input){path, -1, follower->oldest->status.st_mtime, .filter = &follower->filter};
}
