/* The steps that turn the times of a file's entries, as they were written, into instants. */
#pragma once

#include "client/sortctl/logs/log_file.h"

/* Gives the records of a yearless layout their years, and those of a dateless one their days. */
void instants_complete_dates(struct log_file *log);

/* The modification time of a file, on its own wall clock. */
int64_t instants_modified_wall_ns(const struct log_file *log);

void instants_apply_zones(struct log_file *log, bool live);
void instants_shift(struct log_file *log);
