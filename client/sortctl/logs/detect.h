/* Detects a log's format and headers from its first lines. It is thread-safe, and never exits. */
#pragma once

#include "client/sortctl/logs/votes.h"

/* The text is whole lines, or empty. */
struct log_detection detect_format(struct substr text, const struct log_hints *given);
