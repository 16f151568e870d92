/* The command line of sortctl sort, which is GNU sort's. */
#pragma once

#include "client/sortctl/options.h"
#include "client/sortctl/sort/ordering.h"

enum check_mode {
    CHECK_NONE,
    CHECK_AND_REPORT = 'c',
    CHECK_QUIETLY = 'C',
};

struct sort_options {
    struct ordering ordering;
    bool unique;
    bool nul_terminated;
    bool merge;
    enum check_mode check;

    char **paths; /* at least one, and then NULL */
    size_t path_count;
    const char *output_path; /* NULL for stdout */
    size_t memory_bytes;     /* 0 without -S */

    struct region listed_paths; /* the contents of --files0-from */
};

/* The locale must have been set. It applies -T and --parallel to the process. */
void sort_options_parse(struct command_line *line, struct sort_options *options);
void sort_options_deinit(struct sort_options *options);

static inline char sort_terminator(const struct sort_options *options)
{
    return options->nul_terminated ? '\0' : '\n';
}
