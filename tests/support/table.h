/* Seeded tables of key columns in ordinary memory, and their order by plain comparisons. */
#pragma once

#include "sortd.h"
#include "tests/support/segments.h"

enum {
    TABLE_ARRAYS_PER_COLUMN = 4
};

struct test_table {
    uint64_t count;
    unsigned column_count;
    sortd_column columns[SORTD_MAX_COLUMNS];
};

/* Mostly a few columns of any kind, with many ties, nulls in some, and either direction. */
struct test_table *table_generate(uint64_t count, uint64_t seed);
void table_free(struct test_table *table);

/* A column's data, offsets, ends or validity, and its size. Absent ones have no memory. */
sortd_array *table_array(sortd_column *column, unsigned index);
uint64_t table_array_bytes(const sortd_column *column, unsigned index, uint64_t count);

/* The stable permutation, to be freed. Without offsets, all rows are one segment. */
uint64_t *table_argsort(const struct test_table *table, struct segments segments);
