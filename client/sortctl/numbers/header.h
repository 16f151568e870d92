/* The lines above a file's numbers. */
#pragma once

#include "client/sortctl/io/text.h"
#include "client/sortctl/numbers/entry.h"

/* What goes on top of the output. Either part may be empty. */
struct top {
    struct span byte_order_mark;
    struct span header;
};

/*
 * Moves each file's body past its header, and looks up the column if it was given by name. Dies if
 * the files' headers differ.
 */
struct top header_take(struct text *text, struct number_format *format);
