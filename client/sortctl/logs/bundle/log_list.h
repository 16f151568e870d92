/*
 * The logs that the command line names, with directories and archives replaced by the files in
 * them. No file is held open, so there may be any number.
 */
#pragma once

#include <sys/stat.h>

#include "client/sortctl/io/output.h"
#include "client/sortctl/logs/log_file.h"

struct log_operand {
    const char *path;
    struct log_settings settings;
};

struct log_list {
    /* Set by the caller, who zeroes the rest. */
    const char *const *excludes; /* patterns of names to leave out of bundles, and then NULL */
    struct stat output;          /* the file that is being written, which is not read */

    struct log_file **logs; /* a file's number is its index here */
    size_t count;

    /* Archives are read once, and their members copied to this, end to end. */
    struct output members;
    uint64_t members_bytes;
    int stdin_fd; /* or 0 */
};

void log_list_init(struct log_list *list, const struct log_operand *operands, size_t count);
void log_list_deinit(struct log_list *list);

/*
 * Opens a log. A pipe may turn out to hold an archive. It then reads as empty, and its members are
 * put after it in the list; but a live one is refused.
 */
void log_list_open(struct log_list *list, size_t index, bool live, struct input *input);

size_t log_list_count_series(const struct log_list *list);

/* The index after the last of the series that this file is in. */
size_t log_list_series_end(const struct log_list *list, size_t index);
