/*
 * Settles what can depend on a source's last line before its first is given an instant: whether the
 * day or the month comes first, and the years. A file that lies wholly in the current batch is
 * judged by its entries there. Any other is read to its end once more.
 */
#pragma once

#include "client/sortctl/logs/log_file.h"

/*
 * logs has an element for each file of the text, which has just been parsed. A live text is judged
 * by what has arrived. Returns whether it must be parsed again.
 */
bool prescan_date_order(struct text *text, struct log_file *const *logs, bool live);

void prescan_years(struct text *text, struct log_file *const *logs);

/* Whether the start of a regular file already shows it to be far from in order. It never warns. */
bool prescan_looks_shuffled(struct log_file *log);
