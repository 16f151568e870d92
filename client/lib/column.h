/* Checks a job's key columns, and says how long their data is. */
#pragma once

#include "client/lib/internal.h"

/* Copies the job's columns, if it has any. Checks only what the library itself relies on. */
sortd_error columns_read(sortd_client *client, const sortd_job *options,
                         sortd_column columns[SORTD_MAX_COLUMNS]);

/* The data of a column that was checked is so many elements, of this size. */
uint64_t column_data_length(const sortd_column *column, uint64_t row_count);
uint32_t column_data_element_bytes(const sortd_column *column);
