/* The modes that read sorted files a line at a time, and need no daemon: -c, -C and -m. */
#pragma once

#include "client/sortctl/pipeline/pipeline.h"
#include "client/sortctl/sort/options.h"

/* Whether the one input is in order. It stops at the first line that is not, and -c reports it. */
bool check_order(const struct sort_options *options, struct comparer *comparer);

void merge_files(const struct sort_options *options, struct comparer *comparer,
                 struct record_writer *writer, size_t budget_bytes);
