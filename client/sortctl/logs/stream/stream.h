/*
 * Runs the pipeline on a source that streams. It reads all its feeds side by side, and yields
 * records as soon as nothing can come before them, so its memory does not grow with the input.
 */
#pragma once

#include "client/sortctl/logs/options.h"

/* For --window and --follow. It returns when all input has ended, or a signal has come. */
void stream_reorder(struct pipeline *pipeline, struct log_list *list,
                    const struct logs_options *options);
