/* Reads a DURATION: a decimal number, perhaps signed, and ms, s, m, h or d. */
#pragma once

#include "client/sortctl/base/util.h"

/* False unless all of the text is one, and it fits. What is below a nanosecond is dropped. */
bool duration_parse(const char *text, int64_t *ns);
