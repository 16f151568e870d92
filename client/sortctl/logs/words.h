/*
 * Iterates over the places where a stamp could start in a line of plain text, which ends in a
 * newline.
 */
#pragma once

#include "client/sortctl/base/util.h"

/* A stamp that starts later is part of a message. */
#define MAX_STAMP_OFFSET 1024

/* A position in a line that does not depend on the widths of the words before it. */
struct word_position {
    unsigned words; /* how many precede it; blanks within brackets do not separate words */
    char mark;      /* the last mark before it, 'a' for a word, or 0 for nothing */
};

struct word_cursor {
    const char *at;
    struct word_position position;

    const char *next;
    const char *line;
    unsigned depth;
};

/* Skips what is not shown or is no part of the message: NULs, colours and syslog's priority. */
const char *words_skip_preamble(const char *line);

static inline struct word_cursor words_start(const char *line)
{
    return (struct word_cursor){.next = line, .line = line};
}

/* Moves to the next word. One that starts with a mark, as a path does, is skipped. */
bool words_next(struct word_cursor *words);

/* How often the position's mark occurs before the cursor. */
size_t words_count_marks(const struct word_cursor *words);

/* Whether a stamp ends there, and is not the start of a longer word or of a file name. */
bool words_is_whole(struct substr stamp);

/* Whether the word makes a date after it part of a sentence, as "until" does. */
bool words_introduces_date(struct substr word);

/* Whether the word makes a number before it a measure, as "bytes" does. */
bool words_is_unit(struct substr word);

/* What follows the "#", "#+" or "# Time:" at the start of a comment line. */
const char *words_skip_comment_mark(const char *line);

/* Whether it is a level in capitals. */
bool words_is_level(struct substr word);

/* Whether the first word of a line is a level, such as WARN, in any case. */
bool words_has_level(const char *line);

/* Whether this is a level, in any case. */
bool words_is_any_level(struct substr word);

/* Whether it has no small letters. */
bool words_has_capitals(const char *line);
