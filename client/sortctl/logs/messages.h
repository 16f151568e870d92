/* Words what sortctl logs says about a file: its refusals, its warnings, and why it is skipped. */
#pragma once

#include "client/sortctl/logs/log_file.h"

/* The first stamp from this line of the file's batch on. */
struct stamp_citation messages_cite_stamp(const struct log_file *log, const char *line);

/* Dies; but a file in a directory or an archive is skipped, with a note. line may be 0. */
void messages_refuse_or_skip(struct log_file *log, size_t line, const char *reason);

/* Whether the file has records. If not, it may die, or note that the file is skipped. */
bool messages_check_detection(struct log_file *log, const struct text_file *file,
                              const struct log_detection *detection);

/* For a stream that has fallen quiet before its first stamp. */
void messages_note_waiting(struct log_file *log, const struct text_file *file);

/* Dies unless the evidence so far leaves no doubt whether the day or the month comes first. */
void messages_check_date_order(const struct log_file *log);

void messages_check_years(struct log_file *log, const struct year_inference *inference);

/* For a batch that has been finished. */
void messages_check_batch(struct log_file *log);

/* Dies over an entry whose zone abbreviation is not one of the file's zone. */
__attribute__((noreturn)) void messages_refuse_zone(const struct log_file *log, size_t index);
