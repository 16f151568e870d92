/*
 * Encodes decimals as words, if they all lie on one grid of 2^64 steps, as integers, prices and
 * time stamps do. A key is then the place on that grid. It is exact, and takes 32 bits if that is
 * enough.
 */
#pragma once

#include "client/sortctl/numbers/cells.h"

struct decimal_keys {
    struct key_cells cells;
    bool fits; /* if not, the rest is not set */
    sortd_key_type type;
    uint64_t max; /* no key is larger */
    int exponent; /* a step of the grid is 10^exponent */
    __int128 min; /* in steps */
};

struct decimal_keys decimal_keys_choose(struct key_cells cells);

/* A make_keys_fn. Its context is the encoding chosen for this batch. */
void decimal_keys_make(const void *context, void *keys, size_t begin, size_t end);

/* A finite number is its key plus this many steps. */
__int128 decimal_keys_offset(const struct decimal_keys *encoding);
