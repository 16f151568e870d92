/*
 * Encodes the next bytes of some rows' strings as words, whose unsigned order is the rows' order.
 *
 * A few of the rows give a prefix that they have in common, and that the others probably share. A
 * word is then, from its highest bits down:
 *
 *      2 bits   whether the string goes before the prefix, has it, goes after it, or is null
 *     56 bits   seven bytes, padded with zeros: those past the prefix if it has it, else its next
 *      4 bits   how many of the seven it has, or 8 if it has more
 *
 * So a shared prefix of any length, or a whole repeated string, is passed in one reading.
 */
#pragma once

#include "daemon/columns/column_view.h"

struct string_plan {
    const struct column_view *column;
    uint64_t depth_bytes; /* that the rows are known to share */
    const unsigned char *prefix;
    uint64_t prefix_bytes;
    bool is_certain; /* that every row has the prefix */
};

struct string_plan string_plan_for(const struct column_view *column, uint64_t depth_bytes,
                                   const uint32_t *rows, size_t count);

void string_words_encode(const struct string_plan *plan, const uint32_t *rows, size_t count,
                         uint64_t *words);

/* How many more bytes the rows with this word share. Zero if their strings have ended. */
uint64_t string_word_advance(const struct string_plan *plan, uint64_t word);
