/*
 * Each of a log's first lines votes for the format that it suggests, with a weight. So a banner or
 * a stack trace with dates in it is outvoted, however the file starts.
 */
#pragma once

#include "client/sortctl/io/text.h"
#include "client/sortctl/logs/log_format.h"

/* The sample is within what every batch has of a file, so the budget does not change the result. */
#define DETECT_SAMPLE_BYTES (MIN_TEXT_STEP_BYTES / 2)

/* The first stamp must be among so many lines. */
#define MAX_DETECT_LINES 100000

/* Sets the detection's status, format and doubts. Its format already says if lines have origins. */
void detect_by_vote(struct substr text, const struct log_hints *hints,
                    struct log_detection *detection);
