/* sortctl logs --explain, which reports how each file is read instead of sorting. */
#pragma once

#include "client/sortctl/io/output.h"
#include "client/sortctl/logs/source.h"

void explain_logs(struct log_list *list, size_t budget_bytes, struct output *output);
