/*
 * Gives decimals of any size unsigned keys that never contradict their order.
 *
 * Fixed     If all of them lie on one grid of 2^64 steps, as integers, prices and time stamps do, a
 *           key is the place on that grid. It is exact, and takes 32 bits if that is enough.
 * Floating  Otherwise it is a sign, an exponent and FLOATING_DIGITS digits. Numbers that differ may
 *           then share a key.
 */
#pragma once

#include "client/sortctl/numbers/numbers.h"

#define FLOATING_DIGITS 16

struct keying {
    const struct numbers *numbers;
    bool descending; /* NaN must come last, so it is then the least key */
    sortd_key_type type;
    uint64_t greatest; /* no key is larger */

    bool fixed;
    int exponent;   /* a step of the grid is 10^exponent */
    __int128 least; /* in steps */
};

struct keying keying_choose(const struct numbers *numbers, bool descending);

/* A make_keys_fn, whose context is the keying. */
void keying_make_keys(const void *context, void *keys, size_t begin, size_t end);

/* The step of a fixed grid that the key of a finite number stands for. */
__int128 keying_step(const struct keying *keying, uint64_t key);

struct floating_key {
    uint64_t key;
    bool inexact; /* the number has more to it */
    bool clamped; /* not even the key's exponent is the number's */
};

struct floating_key keying_floating(const struct keying *keying, size_t index);
