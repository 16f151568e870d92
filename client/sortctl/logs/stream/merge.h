/* Merges series that are each in order, on all cores, in memory that does not depend on their size.
 */
#pragma once

#include "client/sortctl/logs/options.h"

/* Each series has a buffer and a descriptor. */
#define MAX_MERGED_SERIES 200

/* The writer already has the headers. */
void merge_logs(struct pipeline *pipeline, struct log_list *list,
                const struct logs_options *options);
