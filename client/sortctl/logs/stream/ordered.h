/* The first pass over large regular files, which finds out whether merging them will do. */
#pragma once

#include "client/sortctl/logs/source.h"

/*
 * Whether the logs are worth merging, and each series is in order. If so, it has read them all and
 * filled in the empty headers, so an error in any of them comes before any output.
 */
bool ordered_check(struct log_list *list, struct output_headers *headers);
