/* Finds the likeliest timestamp in one line, whether in its text or in a field, and weighs it. */
#pragma once

#include "client/sortctl/logs/field_candidate.h"

struct stamp_candidate candidate_in_line(const char *line, const struct log_hints *hints);

/* For a line that starts with "#". Only a stamp that opens the comment counts. */
struct stamp_candidate candidate_in_comment(const char *line, const struct log_hints *hints);
