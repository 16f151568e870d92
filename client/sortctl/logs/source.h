/* The source for log files. An entry's word is its instant, in nanoseconds since 1970. */
#pragma once

#include "client/sortctl/logs/bundle/log_list.h"
#include "client/sortctl/pipeline/headers.h"
#include "client/sortctl/pipeline/source.h"

enum log_source_mode {
    SOURCE_WHOLE_RECORDS, /* a batch ends before a record that may go on */
    SOURCE_EAGER,         /* a batch has all the lines that were read */
    SOURCE_LIVE,          /* as well, nothing waits for the end of a file */
    SOURCE_FOLLOWING,     /* as well, the last file has no end */
};

struct log_source {
    struct log_list *list;
    size_t first; /* of the list's files, it reads from this one */
    size_t next;
    size_t end; /* SIZE_MAX for all the rest, which an archive on a pipe may add to */
    enum log_source_mode mode;
    struct output_headers *headers; /* or NULL */
    bool is_quiet;                  /* set by the caller: waiting for more lines would not help */
    struct text text;
};

/* The caller has set the fields up to the headers, but for next. The source must not move. */
void log_source_init(struct log_source *source, size_t budget_bytes);

/* A source_next_fn. The batch is zeroed, or else still has the records of an earlier call. */
bool log_source_next(void *context, struct record_batch *batch);

/* The files of the current batch: one for each file of its text, whose number is its index. */
static inline struct log_file *const *log_source_logs(const struct log_source *source)
{
    return source->list->logs + (source->text.file_count ? source->text.files->number : 0);
}
