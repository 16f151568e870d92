/*
 * Reads text files into one buffer, a batch at a time. A batch holds as many whole lines as the
 * memory budget allows, so it may hold several files, and a file may span several batches. A batch
 * also ends where a live input has to wait.
 *
 * Every file that is not empty ends in a newline, and TEXT_SLACK_BYTES past the last one can be
 * read, so a parser may load a whole word at any byte.
 */
#pragma once

#include "client/sortctl/base/die.h"
#include "client/sortctl/io/input.h"

#define TEXT_SLACK_BYTES 32
#define MAX_TEXT_BUDGET_BYTES ((size_t)1 << 39)

/* A batch has at least this much of a file that starts in it. */
#define MIN_TEXT_STEP_BYTES (128 * KIB)

/* Verbatim text has no quote to leave open, so its limit is only that of a spilled record's size.
 */
#define MAX_RECORD_BYTES (256 * MIB)
#define MAX_VERBATIM_RECORD_BYTES (4095 * MIB)

/* The part of a file that is in this batch. */
struct text_file {
    const struct text *text;
    const char *name;
    size_t number;  /* among all files, from 0 */
    bool continued; /* it began in an earlier batch */
    bool partial;   /* it goes on in the next batch; only the last file can */
    size_t lines_before;
    size_t line_count;

    /* Offsets into the buffer. */
    size_t mark;  /* where it starts, with its byte-order mark if it has one */
    size_t begin; /* its first line */
    size_t body;  /* its first record: a source moves this past the header */
    size_t end;
};

/* Whole lines of one file, about as many as one thread should parse at a time. */
struct text_chunk {
    size_t begin;
    size_t end;
    size_t line_count;
};

struct text {
    /* Set by the caller, who zeroes the rest. */
    char *const *paths;     /* the files that are still to be opened, and then NULL */
    size_t budget_bytes;    /* for the text, and for what its parser needs */
    size_t line_cost_bytes; /* what the parser needs for each line */
    void (*on_open)(void *context, size_t number, struct input *input); /* or NULL */
    bool (*open_next)(void *context,
                      struct input *input); /* or NULL; gives files after the paths */
    uint64_t expected_bytes;                /* of those files, roughly */
    void *context;
    struct input input; /* the file being read; one that is already open comes before the paths */
    bool is_open;
    bool joins_blank_lines; /* to the record before, so they need no room of their own */
    bool verbatim; /* any bytes are lines: no byte-order mark is skipped, no encoding refused */
    bool nul_terminated; /* NUL takes the place of newline */

    /* The batch. */
    struct region bytes;
    size_t size_bytes; /* of whole lines */
    struct text_file *files;
    size_t file_count;
    struct text_chunk *chunks;
    size_t chunk_count;
    bool is_last;
    const char *leftover; /* a parser may move this back, to get a partial file's lines again */

    size_t loaded_bytes;  /* includes the start of a line that is not whole yet */
    size_t carried_bytes; /* from the batch before */
    size_t line_count;
    size_t files_read;
};

/*
 * Replaces the batch by the next one. There is at least one, though it may be empty. After the
 * last, it frees the buffer and returns false.
 */
bool text_next(struct text *text);

/* Frees a text that will not be read to its end. */
void text_abandon(struct text *text);

static inline struct substr text_substr(const struct text *text, size_t begin, size_t end)
{
    return (struct substr){text->bytes.data + begin, text->bytes.data + end};
}

static inline char text_terminator(const struct text *text)
{
    return text->nul_terminated ? '\0' : '\n';
}

static inline size_t text_max_record_bytes(const struct text *text)
{
    return text->verbatim ? MAX_VERBATIM_RECORD_BYTES : MAX_RECORD_BYTES;
}

static inline struct text_file *text_last(const struct text *text)
{
    return &text->files[text->file_count - 1];
}

static inline struct substr file_lines(const struct text_file *file)
{
    return text_substr(file->text, file->begin, file->end);
}

static inline struct substr file_body(const struct text_file *file)
{
    return text_substr(file->text, file->body, file->end);
}

const struct text_file *text_file_at(const struct text *text, const char *at);

size_t count_newlines(struct substr text);

/* Whether a file with these first bytes is text that cannot be split at newline bytes, and why. */
bool text_is_utf16(const char *bytes, size_t size);
bool text_has_bare_returns(const char *bytes, size_t size);

#define TEXT_UTF16_FAULT "this is UTF-16; convert it with iconv -f UTF-16 -t UTF-8"
#define TEXT_BARE_RETURNS_FAULT \
    "lines end in a carriage return alone; convert them with tr '\\r' '\\n'"

/* The number of the line that holds this byte, from 1. It is slow, so use it only for messages. */
size_t file_line_number(const struct text_file *file, const char *at);

/* Like die() and warning(), for a message that starts with "FILE:LINE: ". */
#define die_at(file, at, format, ...) \
    die(EXIT_REFUSED, "%s:%zu: " format, (file)->name, file_line_number(file, at), ##__VA_ARGS__)
#define warning_at(file, at, format, ...) \
    warning("%s:%zu: " format, (file)->name, file_line_number(file, at), ##__VA_ARGS__)

/* Dies over a record of more than text_max_record_bytes(). */
__attribute__((noreturn)) void die_record_too_long(const struct text *text, const char *record);
