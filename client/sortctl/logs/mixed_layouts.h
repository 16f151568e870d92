/*
 * Finds the records that are not in their file's own format, as where several programs write to one
 * stream. A stamp of another format may also be data in a message, which shows in its time.
 */
#pragma once

#include "client/sortctl/logs/line_parser.h"
#include "client/sortctl/logs/log_file.h"

#define RECENT_FORMAT_COUNT 4

/* The other formats that one thread met last. Trying them is quicker than trying every layout. */
struct recent_formats {
    struct log_format formats[RECENT_FORMAT_COUNT];
    size_t count; /* of all that were met */
};

/* Whether a file of this format may have records of others. */
bool mixed_layouts_are_allowed(const struct log_format *format);

/*
 * Reads the line that starts the text, which has no stamp in the file's format. If it has one in
 * another, sets *line and returns its kind of entry; otherwise ENTRY_CONTINUATION. Any thread.
 */
enum entry_kind mixed_layouts_read(struct recent_formats *recent, const struct log_format *own,
                                   struct substr text, struct log_line *line);

/* Makes each entry of another format a record or a continuation. Times are not instants yet. */
void mixed_layouts_judge(struct log_file *log, bool live);
