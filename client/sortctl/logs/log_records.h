/* Splits a batch of log text into entries, on all cores, and reads the time of each. */
#pragma once

#include "client/sortctl/logs/log_file.h"

/* Bytes for an entry: its place, time and detail here, and its key and index in the daemon. */
#define LOG_LINE_COST_BYTES 34

/*
 * The records are zeroed, or those of an earlier call, whose memory is then used again.
 * logs has an element for each file of the text, and gets its batch field set. A file whose format
 * is not known yet gives no entries. The last entry of a partial file may go on, so it is left over
 * for the next batch; unless eager is set, and then the rest will be an entry of its own.
 */
void log_records_parse(struct records *records, struct text *text, struct log_file *const *logs,
                       bool eager);
