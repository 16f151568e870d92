/* The lines above a file's numbers. */
#pragma once

#include "client/sortctl/io/heading.h"
#include "client/sortctl/numbers/entry.h"

/*
 * Moves each file's body past its header, and looks up the column if it was given by name. Dies if
 * the files' headers differ. False if the last file's header may go on in the next batch.
 */
bool header_take(struct text *text, struct number_format *format, struct heading *heading);
