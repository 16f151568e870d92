/* Reads the names that rotation gives to old logs: x.log.1, x.log.2.gz and x.log-20260101. */
#pragma once

#include "client/sortctl/base/util.h"

struct rotated_name {
    struct substr stem; /* the name of the newest sibling */
    enum {
        ROTATED_BY_DATE,
        ROTATED_BY_NUMBER,
        NOT_ROTATED
    } kind;
    struct substr suffix; /* the date or the number */
};

struct rotated_name rotation_read_name(const char *name);

/* Orders by stem, and siblings oldest first, like strcmp(). */
int rotation_compare(const struct rotated_name *a, const struct rotated_name *b);
