/* A live input that reads a file as it grows, and goes on through its rotations. It never ends. */
#pragma once

#include "client/sortctl/logs/bundle/location.h"

static inline bool follow_is_possible(const struct log_location *location)
{
    return location->is_repeatable && location->path && !location->is_compressed;
}

/* The path outlives the input. */
void follow_open(const char *path, struct input *input);
