/* What the name of a field says about its value. Case does not matter. */
#pragma once

#include "client/sortctl/base/util.h"

/* Whether loggers use it for the time of a record. */
bool names_is_usual(struct span name);

/* Whether it suggests some instant, or a time of day. */
bool names_speaks_of_time(struct span name);
bool names_speaks_of_clock(struct span name);
