/* Tells whether a log is a table of delimited cells, and finds its header and its time column. */
#pragma once

#include "client/sortctl/logs/log_format.h"

/* If it is one, sets the detection's format and header. */
bool detect_csv(struct substr text, const struct log_hints *hints, struct log_detection *detection);

/* Whether a line, with its newline, looks like a header even though no row follows it. */
bool is_csv_header(struct substr line, const struct log_hints *hints);
