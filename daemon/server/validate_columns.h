/* The part of validate.h that checks a sort's key columns. A sort without any passes. */
#pragma once

#include "daemon/server/handle_table.h"
#include "proto/sortd.pb-c.h"

/* Whether the sort's other fields go with columns. */
bool validate_column_shape(const Sortd__Wire__Sort *sort, struct error *error);

/* Gives its columns to a job that is otherwise complete. */
bool validate_columns(const Sortd__Wire__Sort *sort, const struct handle_table *handles,
                      struct column columns[MAX_COLUMNS], struct job *job, struct error *error);
