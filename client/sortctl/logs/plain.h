/* Reads the stamp of a line of plain text, which starts after its preamble. */
#pragma once

#include "client/sortctl/logs/shape.h"

void plain_read(const struct shape *shape, struct span text, struct line *line);
