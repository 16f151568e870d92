/*
 * Encodes a batch's decimals exactly as unsigned words, if they allow one of two forms.
 *
 * Fixed     They all lie on one grid of 2^64 steps, as integers, prices and time stamps do. A key
 * is the place on that grid, and takes 32 bits if that is enough. Floating  A sign, an exponent and
 * the digits fit 64 bits between them. So do 17 digits, as in a printed double, over 92 powers of
 * ten.
 */
#pragma once

#include "client/sortctl/numbers/cells.h"

struct decimal_keys {
    struct key_cells cells;
    bool fits; /* if not, the rest is not set */
    sortd_key_type type;
    uint64_t max; /* no key is larger */

    int digits;   /* of a floating key; 0 for a fixed one */
    int exponent; /* fixed: a step of the grid is 10^exponent; floating: the least decade */
    __int128 min; /* of fixed keys, in steps */
};

struct decimal_keys decimal_keys_choose(struct key_cells cells);

/* A make_keys_fn. Its context is the encoding chosen for this batch. */
void decimal_keys_make(const void *context, void *keys, size_t begin, size_t end);

/* On a fixed grid, a finite number is its key plus this many steps. */
__int128 decimal_keys_offset(const struct decimal_keys *encoding);
