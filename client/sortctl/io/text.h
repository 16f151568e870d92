/*
 * Text files in memory, one after another, and cut into chunks for threads to parse. Every file
 * that is not empty ends in a newline, and TEXT_SLACK_BYTES past the last one can be read, so a
 * parser may load a whole word at any byte.
 */
#pragma once

#include "client/sortctl/io/input.h"

#define TEXT_SLACK_BYTES 32
#define TEXT_MAX_BYTES ((size_t)1 << 40)

/* Offsets into the text. */
struct text_file {
    const char *name;
    size_t mark;  /* where it starts, with its byte-order mark if it has one */
    size_t begin; /* its first line */
    size_t body;  /* its first record: a reader moves this past the header */
    size_t end;
};

struct text {
    struct region bytes;
    size_t size_bytes;
    struct text_file *files;
    size_t file_count;
};

/* Whole lines of one file's body. */
struct text_chunk {
    const struct text_file *file;
    struct span lines;
    size_t lines_before; /* in all earlier chunks */
};

struct text_chunks {
    struct text_chunk *chunks;
    size_t count;
    size_t line_count;
};

/* Adds the rest of an input. Pointers into the text do not survive this. */
void text_append(struct text *text, struct input *input);
void text_deinit(struct text *text);

static inline struct span text_span(const struct text *text, size_t begin, size_t end)
{
    return (struct span){text->bytes.data + begin, text->bytes.data + end};
}

/* The caller frees the chunks. */
struct text_chunks text_cut(const struct text *text);

/* The line of a file that holds this byte, from 1. It counts them, so it is for messages. */
size_t text_line_number(const struct text *text, const struct text_file *file, const char *at);
