/*
 * Encodes some rows of neighbouring number columns as words, whose unsigned order is the rows'.
 *
 * Each column takes only the bits that its range in those rows needs, with one more value for null.
 * The last may not fit, and then gives its high bits. Rows that tie on those have a far smaller
 * range in that column, so the next word simply starts with it again.
 */
#pragma once

#include "daemon/columns/column_view.h"

/* Of the ordinals of the rows that are not null. With none, min is above max. */
struct number_range {
    uint64_t min;
    uint64_t max;
    bool has_nulls;
};

#define EMPTY_RANGE ((struct number_range){.min = UINT64_MAX})

/* A row's code is (ordinal - min) >> dropped_bits. */
struct number_field {
    uint64_t min;
    uint64_t null_code; /* zero if no row is null */
    uint8_t column;
    uint8_t bits;
    uint8_t dropped_bits;
};

struct number_plan {
    const struct column_view *columns; /* all of the table's */
    uint32_t column_count;
    uint32_t next_column; /* the first that the words leave undecided */
    uint32_t bits;        /* that the words have */
    bool is_full;
    uint32_t field_count;
    struct number_field fields[MAX_COLUMNS];
};

void number_plan_init(struct number_plan *plan, const struct column_view *columns,
                      uint32_t column_count, uint32_t first_column);

/* The column to measure and add next, or NULL if the plan is complete. */
const struct column_view *number_plan_wanted(const struct number_plan *plan);
void number_plan_add(struct number_plan *plan, struct number_range range);

/* Completes an empty plan with one column at its full width. That must have no nulls. */
void number_plan_add_unmeasured(struct number_plan *plan);

struct number_range number_range_measure(const struct column_view *column, const uint32_t *rows,
                                         size_t count);
struct number_range number_range_join(struct number_range a, struct number_range b);

void number_words_encode(const struct number_plan *plan, const uint32_t *rows, size_t count,
                         uint64_t *words);
