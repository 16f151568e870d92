/* Puts a record's instant, for --stamp, and its file's name, for --label, before each of its lines.
 */
#pragma once

#include "client/sortctl/logs/options.h"

struct log_annotator {
    struct annotator annotator; /* first, so that a pointer to it is one to this struct */
    const struct log_list *list;
    const struct logs_options *options;
};

struct log_annotator log_annotator(const struct log_list *list, const struct logs_options *options);
