/*
 * A back end that wraps another, and takes the jobs whose keys that one has no loops for: small
 * keys, and tables of columns. It encodes them on the host's cores into unsigned words, which the
 * inner back end sorts. So every back end gives the same bytes.
 */
#pragma once

#include "daemon/backend.h"

/*
 * On success it owns `inner`, and has its name, lanes and other properties. It uses the threads and
 * host memory of `cpu`, which is either `inner` or must outlive it.
 */
struct backend *columns_backend_new(struct backend *inner, struct backend *cpu,
                                    struct error *error);
