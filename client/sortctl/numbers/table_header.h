/* The top of a file for sortctl submit: its header, and how many cells its rows have. */
#pragma once

#include "client/sortctl/numbers/parse.h"
#include "client/sortctl/pipeline/headers.h"

/*
 * Moves the file's body past its header, and looks up the keys that were given by name. Dies if the
 * header differs from an earlier file's. False if it may go on in the next batch.
 *
 * width becomes the number of cells in the header's last row.
 */
bool table_header_take(struct text_file *file, struct number_format *format,
                       struct output_headers *headers, size_t *width);

/* The number of cells in the first row that is not blank, or 0 if there is no whole one. */
size_t table_first_row_width(struct substr lines, char delimiter);
