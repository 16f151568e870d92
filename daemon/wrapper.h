/* The base of a back end that wraps another, and changes only some of its operations. */
#pragma once

#include "daemon/backend.h"

struct wrapper {
    struct backend backend;
    struct backend_ops ops;
    struct backend *inner;
};

/*
 * Takes the inner back end's properties, and passes its operations on to it. The caller must then
 * set its own `accepts`, `run`, `trim` and `free`.
 */
void wrapper_init(struct wrapper *wrapper, struct backend *inner);
