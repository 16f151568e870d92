/* The cells of one key throughout a batch, and their encoding as bytes that memcmp() orders. */
#pragma once

#include "client/sortctl/base/byte_buffer.h"
#include "client/sortctl/numbers/parse.h"
#include "client/sortctl/pipeline/records.h"

struct key_cells {
    const struct number_format *format;
    const struct table_key *key;
    const struct records *records;
    union cell_word *words; /* one for each record, as are the scales */
    struct decimal_scale *scales;
};

/* A text without its quoting, or an exact decimal in the key's direction. Nothing if it is empty.
 */
void cells_append_string(const struct key_cells *cells, size_t position, struct byte_buffer *to);

/* Any cell, in the key's direction and with empty ones last, such that another key may follow. */
void cells_append_merge_key(const struct key_cells *cells, size_t position, struct byte_buffer *to);
