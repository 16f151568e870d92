/* The options of sortctl submit, and the checks on which of them go together. */
#pragma once

#include "client/sortctl/numbers/parse.h"
#include "client/sortctl/options.h"
#include "client/sortctl/pipeline/pipeline.h"

struct submit_options {
    const struct command_line *line;
    char *const *paths; /* at least one, and then NULL */
    const char *values_path;
    const char *segments_path;
    bool binary;
    uint64_t memory_bytes; /* 0 for the default */
    uint32_t index_size_bytes;
    uint32_t value_size_bytes;
    sortd_job job; /* the direction, bit range and top count, and the key type or 0 */

    struct number_format format;
    const char *text_option; /* one that was given and suits text alone, or NULL */
    bool is_by[MAX_KEYS];    /* which of the format's keys came from --by, not from -k */
};

/* Options that are about the output or the daemon go straight into the pipeline. */
void submit_parse_options(struct command_line *line, struct pipeline *pipeline,
                          struct submit_options *options);
void submit_options_deinit(struct submit_options *options);

/* Dies unless --index-size, --values and --segments suit this many keys. */
void submit_check_count(const struct submit_options *options, const struct segment_list *segments,
                        uint64_t count, uint64_t values_bytes);
