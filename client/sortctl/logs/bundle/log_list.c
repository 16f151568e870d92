/*
 * An archive has its members in any sequence, and a rotated set must be read oldest first. So they
 * are copied to one temporary file as they come. No member's name is ever used as a path.
 */
#include "client/sortctl/logs/bundle/log_list.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/sortctl/io/archive_reader.h"
#include "client/sortctl/io/decompress.h"
#include "client/sortctl/logs/bundle/series.h"

#define COPY_BYTES (256 * KIB)
#define MAX_ARCHIVE_DEPTH 8

/* Logs shrink to about a tenth. */
#define COMPRESSION_RATIO 10

/* What is being added to the list: the files of one operand. */
struct list_builder {
    struct log_list *list;
    struct log_settings settings;
    unsigned archive_depth;
};

/* It takes over the location's name. */
static void add_log(struct list_builder *builder, struct log_location location)
{
    struct log_list *list = builder->list;
    struct log_file *log = allocate(1, sizeof *log);

    *log = (struct log_file){builder->settings, .location = location};
    if (!(list->count & (list->count - 1)))
        list->logs = reallocate(list->logs, 2 * list->count, sizeof(struct log_file *));
    list->logs[list->count++] = log;
}

/* A pattern may match the whole name, or all that follows any slash or colon in it. */
static bool is_excluded(const struct log_list *list, const char *name)
{
    for (const char *const *pattern = list->excludes; *pattern; pattern++) {
        for (const char *tail = name; *tail; tail++) {
            if ((tail == name || tail[-1] == '/' || tail[-1] == ':') &&
                fnmatch(*pattern, tail, FNM_LEADING_DIR) == 0)
                return true;
        }
    }
    return false;
}

static archive_member_fn add_member;

static void add_archive(struct list_builder *builder, struct input *input)
{
    if (++builder->archive_depth > MAX_ARCHIVE_DEPTH)
        die(EXIT_REFUSED, "%s: archives are nested deeper than the limit of %d", input->name,
            MAX_ARCHIVE_DEPTH);
    archive_for_each(input, add_member, builder);
    builder->archive_depth--;
}

/* For a file that can be opened again. It takes over the location's name. */
static void add_file(struct list_builder *builder, struct log_location location)
{
    struct input input;

    location.is_repeatable = true;
    location_open(&location, &input);
    location.size_bytes *= location.is_compressed ? COMPRESSION_RATIO : 1;
    if (is_archive(&input)) {
        add_archive(builder, &input);
        free(location.name);
    } else {
        add_log(builder, location);
    }
    input_close(&input);
}

static void add_member(void *context, struct input *member)
{
    struct list_builder *builder = context;
    struct log_list *list = builder->list;
    uint64_t offset = list->members_bytes;

    if (is_excluded(list, member->name))
        return;

    const char *fault = is_compressed(member) || is_archive(member) ? NULL : location_fault(member);

    if (fault) {
        warning("%s: skipped: %s", member->name, fault);
        return;
    }
    if (!list->members.name)
        output_open_scratch(&list->members);

    char *piece = allocate(COPY_BYTES, 1);

    for (size_t got; (got = input_read(member, piece, COPY_BYTES)); list->members_bytes += got)
        output_write(&list->members, piece, got);
    free(piece);
    add_file(builder, (struct log_location){
                          allocate_string("%s", member->name), .modified_s = member->modified_s,
                          .size_bytes = list->members_bytes - offset, .in_bundle = true,
                          .fd = list->members.fd, .offset = offset, .end = list->members_bytes});
}

static void add_regular(struct list_builder *builder, const char *path, const struct stat *status,
                        bool in_bundle)
{
    char *name = allocate_string("%s", path);

    add_file(builder, (struct log_location){name, name, .size_bytes = (uint64_t)status->st_size,
                                            .in_bundle = in_bundle});
}

static int compare_versions(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

static int compare_files(const void *left, const void *right)
{
    const struct stat *a = left;
    const struct stat *b = right;

    if (a->st_dev != b->st_dev)
        return a->st_dev < b->st_dev ? -1 : 1;
    return (a->st_ino > b->st_ino) - (a->st_ino < b->st_ino);
}

/* Links are followed, so one file can be reached by several names. */
static bool is_new(void **seen, const struct stat *status)
{
    if (tfind(status, seen, compare_files))
        return false;
    if (!tsearch(memcpy(allocate(1, sizeof *status), status, sizeof *status), seen, compare_files))
        die(EXIT_REFUSED, "out of memory");
    return true;
}

static void add_entry(struct list_builder *builder, const FTSENT *entry)
{
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
        die(EXIT_REFUSED, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
    if (entry->fts_info == FTS_DEFAULT || entry->fts_info == FTS_SLNONE)
        warning("%s: skipped: this is not a regular file", entry->fts_path);
    else if (entry->fts_info == FTS_F &&
             compare_files(entry->fts_statp, &builder->list->output) == 0)
        warning("%s: skipped: this is the output", entry->fts_path);
    else if (entry->fts_info == FTS_F)
        add_regular(builder, entry->fts_path, entry->fts_statp, true);
}

static void add_directory(struct list_builder *builder, const char *path)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, compare_versions);
    void *seen = NULL;

    if (!walk)
        die_errno(path);
    for (FTSENT *entry; (entry = fts_read(walk));) {
        bool has_status = entry->fts_info == FTS_F || entry->fts_info == FTS_D;

        if ((entry->fts_level && is_excluded(builder->list, entry->fts_path)) ||
            (has_status && !is_new(&seen, entry->fts_statp)))
            fts_set(walk, entry, FTS_SKIP);
        else
            add_entry(builder, entry);
    }
    if (errno)
        die_errno(path);
    fts_close(walk);
    tdestroy(seen, free);
}

/* A large regular file on stdin is read like any other, from where stdin stands. */
static void add_regular_stdin(struct list_builder *builder)
{
    struct input *input = allocate(1, sizeof *input);
    struct log_location location = {allocate_string("%s", input_name("-")), .opened = input};

    input_open(input, "-");
    if (!input->sized) {
        add_log(builder, location);
        return;
    }
    builder->list->stdin_fd = input->fd;
    add_file(builder,
             (struct log_location){location.name, .modified_s = input->modified_s,
                                   .size_bytes = input_unread_bytes(input), .fd = input->fd,
                                   input->offset, input->end, input->version});
    free(input);
}

static void add_operand(struct list_builder *builder, const char *path)
{
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat status;

    if (is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status))
        die_errno(input_name(path));
    if (S_ISDIR(status.st_mode) && !is_stdin)
        add_directory(builder, path);
    else if (S_ISREG(status.st_mode) && is_stdin)
        add_regular_stdin(builder);
    else if (S_ISREG(status.st_mode))
        add_regular(builder, path, &status, false);
    else
        add_log(builder,
                (struct log_location){allocate_string("%s", input_name(path)), .path = path});
}

void log_list_init(struct log_list *list, const struct log_operand *operands, size_t count)
{
    for (const struct log_operand *operand = operands; operand < operands + count; operand++) {
        size_t before = list->count;

        add_operand(&(struct list_builder){list, .settings = operand->settings}, operand->path);
        if (list->count == before)
            warning("%s: warning: there is no log in it", input_name(operand->path));
    }
    series_group(list->logs, list->count);
}

void log_list_deinit(struct log_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        struct log_file *log = list->logs[i];

        log_file_rewind(log);
        if (!log->newer)
            free(log->series);
        free(log->location.name);
        free(log);
    }
    free(list->logs);
    if (list->members.name)
        close(list->members.fd);
    if (list->stdin_fd)
        close(list->stdin_fd);
}

/* Moves the logs from first on to just after the one at index. */
static void move_after(struct log_list *list, size_t index, size_t first)
{
    size_t size = sizeof(struct log_file *);
    size_t count = list->count - first;
    struct log_file **moved = memcpy(allocate(count, size), list->logs + first, count * size);

    memmove(list->logs + index + 1 + count, list->logs + index + 1, (first - index - 1) * size);
    memcpy(list->logs + index + 1, moved, count * size);
    free(moved);
}

void log_list_open(struct log_list *list, size_t index, bool live, struct input *input)
{
    struct log_file *log = list->logs[index];
    size_t first = list->count;

    location_open(&log->location, input);
    if (log->location.is_repeatable || !is_archive(input))
        return;
    if (live)
        die(EXIT_REFUSED, "%s: an archive cannot be streamed from a pipe; leave out --window",
            input->name);
    add_archive(&(struct list_builder){list, .settings = log->settings}, input);
    series_group(list->logs + first, list->count - first);
    move_after(list, index, first);
}

size_t log_list_count_series(const struct log_list *list)
{
    size_t count = 0;

    for (size_t i = 0; i < list->count; i++)
        count += !list->logs[i]->newer;
    return count;
}

size_t log_list_series_end(const struct log_list *list, size_t index)
{
    while (list->logs[index]->newer)
        index++;
    return index + 1;
}
