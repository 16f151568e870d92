/*
 * A quick trial of the kernels that auto would choose. They lean on how a driver runs subgroups,
 * and one that gets that wrong would return a wrong order without a word.
 */
#pragma once

#include "daemon/gpu/pool.h"
#include "daemon/gpu/sort/work.h"

/* Fails with ERROR_FAILED if a sort does, or comes out wrong. */
bool self_test_run(struct kernels *kernels, struct lane *lane, struct pool *pool,
                   struct error *error);
