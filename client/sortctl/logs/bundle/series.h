/* Finds the files that are rotated siblings, and so one source. */
#pragma once

#include "client/sortctl/logs/log_file.h"

/* Moves siblings together, oldest first, to where the first of them was. Gives each its series. */
void series_group(struct log_file **logs, size_t count);
