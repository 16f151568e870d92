/* A field's value, with its escapes undone, as text that stamp_read() can take. */
#pragma once

#include "client/sortctl/logs/stamp.h"

struct value {
    struct span origin;
    size_t size;
    char text[320];
};

void value_init(struct value *value, struct span origin);

/* The same for a field of a line, which may be a JSON object that stands for an instant. */
void value_init_field(struct value *value, struct span origin);

/* Adds another field. */
void value_append(struct value *value, char joint, struct span origin);

/* Reads the stamp that a value starts with, or that --format finds in it. */
bool value_read(const struct value *value, const struct layout *layout, bool month_first,
                struct stamp *stamp);

/* Whether a field holds a time of day, perhaps with a zone, and nothing else. */
bool value_is_clock(struct span origin);
