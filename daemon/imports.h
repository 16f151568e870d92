/*
 * Lets every GPU use a client's shared buffer, which is attached only to the first.
 *
 * Attaching pins all of a buffer's pages, which costs more than sorting it. So each further GPU
 * attaches a struct buffer of its own, for the same memory, when it first runs a job on it.
 */
#pragma once

#include "daemon/backend.h"

/* What the further GPUs keep for one shared buffer. */
struct imports;

struct imports *imports_new(struct error *error);

/* Slow. Detaches the buffer from those GPUs, once its jobs have ended. Accepts NULL. */
void imports_free(struct imports *imports);

/* Wraps the GPU that has this index, which is not 0. On success the wrapper owns it. */
struct backend *importing_backend_new(struct backend *gpu, unsigned index, struct error *error);
