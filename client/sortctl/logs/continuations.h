/*
 * Gives each entry that is not a record the instant of the record that it belongs to, and moves it
 * to just after that record. A stable sort then keeps the two together.
 */
#pragma once

#include "client/sortctl/logs/log_file.h"

/* The last record of each origin in one file. */
struct origin_table;

void origin_table_free(struct origin_table *table);

/* For a file whose lines have origins: looks up the origin of each entry in the batch. */
void continuations_find_origins(struct log_file *log);

/* Whether an entry's origin had written no record in the file's own format before it. */
bool continuations_is_other_writer(const struct log_file *log, size_t index);

/* The records have their instants. It drops repeated headers, and counts the records. */
void continuations_join(struct log_file *log);

/* After that, the ordinal of the record of each entry; or NULL if it is simply the last one. */
const uint64_t *continuations_owners(const struct log_file *log);
