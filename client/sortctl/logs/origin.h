/*
 * Finds the name that `docker compose logs` and `kubectl logs --prefix` put before each line, which
 * says what container wrote it. Nothing here has state.
 */
#pragma once

#include "client/sortctl/base/util.h"

struct line_origin {
    struct substr name; /* empty if the line has none */
    const char *rest;   /* what the container wrote */
};

/* Reads "api-1  | " or "[pod/api/app] ", in any colour. */
struct line_origin origin_read(const char *line);

/* Whether most of the first lines have an origin. */
bool origins_are_usual(struct substr text);
