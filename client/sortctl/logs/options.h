/* The options of sortctl logs. Some apply to the files that follow them. */
#pragma once

#include "client/sortctl/logs/bundle/log_list.h"
#include "client/sortctl/options.h"
#include "client/sortctl/pipeline/pipeline.h"

#define NO_WINDOW (-1)

struct logs_options {
    struct log_operand *operands; /* at least one, and then the settings for the next */
    size_t operand_count;
    const char **excludes; /* ends in NULL */
    size_t exclude_count;
    bool reverse;
    bool explain;
    bool label;
    bool stamp;
    bool follow;
    int64_t window_ns;     /* or NO_WINDOW */
    uint64_t memory_bytes; /* 0 for the default */

    /* Instants to keep, from since up to but not including until. */
    __int128 since_ns;
    __int128 until_ns;

    struct stamp_layout **layouts; /* from --format */
    size_t layout_count;
    char unused_option[OPTION_NAME_BYTES]; /* the last file option, if no file has followed it */
};

/* Options that are about the output or the daemon go straight into the pipeline. */
void logs_parse_options(struct command_line *line, struct pipeline *pipeline,
                        struct logs_options *options);
void logs_options_deinit(struct logs_options *options);

static inline bool logs_options_keep(const struct logs_options *options, int64_t instant_ns)
{
    return (instant_ns >= options->since_ns) & (instant_ns < options->until_ns);
}
