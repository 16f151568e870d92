/*
 * What is known of one log file from batch to batch. Only the main thread changes it.
 *
 * A batch holds *entries*: runs of lines that each have one time. Most are whole records. A record
 * whose lines are not side by side in one batch has further entries, with the same instant.
 */
#pragma once

#include "client/sortctl/base/escape.h"
#include "client/sortctl/logs/bundle/location.h"
#include "client/sortctl/logs/log_format.h"
#include "client/sortctl/logs/timestamp.h"
#include "client/sortctl/logs/wall_clock.h"
#include "client/sortctl/logs/years.h"
#include "client/sortctl/pipeline/records.h"

/* Only the first two are left when a batch is finished. */
enum entry_kind {
    ENTRY_RECORD,
    ENTRY_CONTINUATION,   /* more lines of an earlier record */
    ENTRY_HEADER,         /* its first line repeats the table's header */
    ENTRY_COMMENT,        /* a record whose stamp opens a comment */
    ENTRY_OTHER_SPELLING, /* this and the next two are records if their times fit those around */
    ENTRY_OTHER_LAYOUT,
    ENTRY_OTHER_YEARLESS,
};

/* An entry's detail. Its word is its time, which is an instant once the zone has been applied. */
struct entry_detail {
    designator zone : 13;
    designator kind : 3;
};

/* The kinds of line whose first occurrence in a batch is noted. */
enum log_line_kind {
    LINE_EVIDENCE = 0, /* plus an enum date_evidence */
    LINE_IMPOSSIBLE = DATE_EVIDENCE_COUNT,
    LINE_OTHER_LAYOUT,
    LINE_DISPLACED,
    LINE_STRAY_QUOTE,
    LINE_JOINED,
    LINE_TOO_DEEP,
    LINE_ENTRY,
    LINE_STAMPED,
    LINE_ODD_ENTRY, /* of another kind than ENTRY_RECORD */
    LINE_WALL_TIME, /* an entry whose instant is not known yet */
    LINE_KIND_COUNT,
};

/* A file gets each warning once. The kinds of line are the first ones. */
enum log_warning {
    WARNING_FIRST_RECORD = LINE_KIND_COUNT,
    WARNING_DETECTION,
    WARNING_ONE_RECORD,
    WARNING_YEARS,
    WARNING_WAITING,
    WARNING_SKIPPED,
    WARNING_COUNT,
};

/* The entries that a file has in the current batch. */
struct log_file_batch {
    const struct text_file *file;
    struct records *records;
    size_t first;
    size_t count;
    size_t record_count; /* of those entries, once it is finished */
    const char *last_entry;
    const char *first_line[LINE_KIND_COUNT];
};

/* A stamp for a message. It outlives its batch. */
struct stamp_citation {
    size_t line; /* 0 for none */
    struct quoted stamp;
};

/* What the options before a file say about it. */
struct log_settings {
    struct log_hints hints;
    struct time_zone *zone;
    bool has_zone;   /* it is from --tz */
    int year;        /* 0 for none */
    int64_t date_ns; /* if the hints say that there is one */
    int64_t shift_ns;
};

/* A file and its rotated siblings, which are one source and so share one clock. */
struct log_series {
    struct log_file *oldest;
    bool knows_years;
    struct year_tracker first_years;

    /* As far as it has been read. */
    bool started;
    struct year_tracker years;
    int64_t dateless_ns; /* the last time that was given its day */
    struct wall_clock wall_clock;
};

/* The record that a line without a stamp belongs to. */
struct record_owner {
    int64_t instant_ns;
    uint64_t ordinal; /* among the file's records */
};

/* How far a file has been read. It is zeroed to read the file again. */
struct log_progress {
    bool detected;
    bool ignored; /* it has no records, and the rest of it is passed over */
    struct log_format format;
    struct time_zone *zone;
    char *header; /* a table's line of names, without the blanks around it; or NULL */
    size_t header_lines;

    uint64_t record_count;
    int first_year;
    int64_t last_wall_ns;
    struct record_owner last_owner;
    struct origin_table *origins;
    bool is_interleaved; /* some line has belonged to another record than the last before it */
};

struct log_file {
    struct log_settings settings;
    struct log_location location;
    struct log_series *series;
    struct log_file *newer; /* the next of the series */

    /* Whether the day or the month comes first can depend on any line. */
    bool knows_date_order;
    struct stamp_citation evidence[DATE_EVIDENCE_COUNT]; /* the first of each kind */
    bool warned[WARNING_COUNT];

    struct log_progress progress;
    struct log_file_batch batch;
};

static inline int64_t *entry_times(const struct log_file_batch *batch)
{
    return (int64_t *)batch->records->words + batch->first;
}

static inline struct entry_detail *entry_details(const struct log_file_batch *batch)
{
    return (struct entry_detail *)batch->records->details + batch->first;
}

static inline struct substr entry_lines(const struct log_file_batch *batch, size_t index)
{
    return records_get(batch->records, batch->first + index);
}

static inline unsigned log_file_traits(const struct log_file *log)
{
    return log->progress.detected ? log->progress.format.layout->traits : 0;
}

/* Takes a format that was detected, and moves the text's body past the header. */
void log_file_set_format(struct log_file *log, struct text_file *file,
                         const struct log_detection *detection);

/* Forgets how far the file and its series were read, but not what was learnt of them. */
void log_file_rewind(struct log_file *log);

/*
 * Turns the entries in the file's batch into records with instants, and warns of its unusual
 * lines. live says that the batch is just what has arrived so far.
 */
void log_file_finish_batch(struct log_file *log, bool live);

/* Whether a finished batch is in order, and follows *previous_ns, which it moves on to its end. */
bool log_file_batch_is_ordered(const struct log_file_batch *batch, int64_t *previous_ns);
