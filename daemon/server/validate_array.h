/* Turns one array of a request into a range of a buffer, if it is aligned and lies within it. */
#pragma once

#include "daemon/server/handle_table.h"
#include "proto/sortd.pb-c.h"

/* `name` is the one that the client knows it by. */
bool validate_array(const char *name, const Sortd__Wire__Array *wire, uint64_t count,
                    uint32_t element_bytes, const struct handle_table *handles, struct array *array,
                    struct error *error);
